//go:build tools

package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

// browser is headless Chromium, driven over the DevTools protocol: JSON messages
// that end in a zero byte, on file descriptors 3 and 4.
type browser struct {
	log testkit.Buffer

	mu       sync.Mutex // one call at a time
	requests io.Writer
	pipe     *os.File // which answers reads
	answers  *bufio.Reader
	lastID   int
}

// sharedBrowser starts the one browser that all tests use.
var sharedBrowser = sync.OnceValues(func() (*browser, error) {
	theirRequests, requests, err1 := os.Pipe()
	answers, theirAnswers, err2 := os.Pipe()
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	defer theirRequests.Close()
	defer theirAnswers.Close()
	chromium := exec.Command("chromium", "--headless", "--remote-debugging-pipe", "--user-data-dir="+filepath.Join(bin, "chromium"),
		"--disable-gpu", "--disable-quic", "--disable-sync", "--no-first-run", "--disable-background-networking", "--disable-component-update")
	if os.Geteuid() == 0 { // its sandbox does not start as root
		chromium.Args = append(chromium.Args, "--no-sandbox")
	}
	b := &browser{requests: requests, pipe: answers, answers: bufio.NewReader(answers)}
	// With its output captured, Wait also waits for the processes that it starts.
	chromium.Stderr, chromium.ExtraFiles = &b.log, []*os.File{theirRequests, theirAnswers}
	afterTests = func() {
		requests.Close() // which tells it to quit
		_ = chromium.Wait()
	}
	return b, chromium.Start()
})

// monitoringResult has the fields of every result that a tab asks for.
type monitoringResult struct {
	TargetID  string
	SessionID string
	Result    struct{ Value string }
	Data      []byte
}

func (b *browser) call(session, method, params string) (monitoringResult, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastID++
	_, err := fmt.Fprintf(b.requests, `{"id":%d,"sessionId":%q,"method":%q,"params":%s}`+"\x00", b.lastID, session, method, params)
	for err = errors.Join(err, b.pipe.SetReadDeadline(time.Now().Add(testkit.Patience))); err == nil; {
		var message []byte
		var answer struct {
			ID     int
			Result monitoringResult
		}
		if message, err = b.answers.ReadBytes(0); err == nil {
			err = json.Unmarshal(bytes.TrimSuffix(message, []byte{0}), &answer)
		}
		if answer.ID == b.lastID { // the others are events
			return answer.Result, err
		}
	}
	return monitoringResult{}, fmt.Errorf("%s: %w; Chromium wrote:\n%s", method, err, &b.log)
}

// The widths of two screens.
const desktop, phone = 1280, 375

// monitoringTab is a page in the shared browser.
type monitoringTab struct {
	t       *testing.T
	browser *browser
	session string
}

func openMonitoringTab(t *testing.T, url string) *monitoringTab {
	t.Helper()
	b, err := sharedBrowser()
	testkit.Must(t, err)
	tab := &monitoringTab{t: t, browser: b}
	// In a window of its own it is never hidden, and so keeps polling.
	target := tab.call("Target.createTarget", fmt.Sprintf(`{"url":%q,"newWindow":true}`, url)).TargetID
	t.Cleanup(func() { _, _ = b.call("", "Target.closeTarget", fmt.Sprintf(`{"targetId":%q}`, target)) })
	tab.session = tab.call("Target.attachToTarget", fmt.Sprintf(`{"targetId":%q,"flatten":true}`, target)).SessionID
	return tab
}

func (tab *monitoringTab) call(method, params string) monitoringResult {
	tab.t.Helper()
	result, err := tab.browser.call(tab.session, method, params)
	testkit.Must(tab.t, err)
	return result
}

// value returns that of a JavaScript expression, as text. It waits for a promise.
func (tab *monitoringTab) value(expression string, args ...any) string {
	tab.t.Helper()
	script := "Promise.resolve(" + fmt.Sprintf(expression, args...) + ").then(String)"
	return tab.call("Runtime.evaluate", fmt.Sprintf(`{"expression":%q,"awaitPromise":true}`, script)).Result.Value
}

func (tab *monitoringTab) click(selector string) {
	tab.t.Helper()
	tab.value(`document.querySelector(%q).click()`, selector)
}

// resize lays the page out for a screen of another width.
func (tab *monitoringTab) resize(width int) {
	tab.t.Helper()
	tab.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width":%d,"height":800,"deviceScaleFactor":1,"mobile":false}`, width))
}

// text returns an element's words, with a space before and after each.
func (tab *monitoringTab) text(selector string) string {
	tab.t.Helper()
	text := tab.value(`(e => e?.innerText ?? e?.textContent)(document.querySelector(%q))`, selector)
	return " " + strings.Join(strings.Fields(text), " ") + " "
}

// shows waits until an element's text has each of the phrases as whole words.
func (tab *monitoringTab) shows(selector string, phrases ...string) {
	tab.t.Helper()
	deadline := time.Now().Add(testkit.Patience)
	for _, phrase := range phrases {
		for !strings.Contains(tab.text(selector), " "+phrase+" ") {
			if time.Now().After(deadline) {
				tab.t.Fatalf("%s does not show %q. The page says:\n%s", selector, phrase, tab.text("body"))
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// lacks checks that an element's text has none of the phrases now.
func (tab *monitoringTab) lacks(selector string, phrases ...string) {
	tab.t.Helper()
	text := tab.text(selector)
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			tab.t.Errorf("%s shows %q:\n%s", selector, phrase, text)
		}
	}
}

// photograph saves the page at a desktop's and a phone's width, if SCREENSHOTS names a folder.
func (tab *monitoringTab) photograph(name string) {
	tab.t.Helper()
	folder := os.Getenv("SCREENSHOTS")
	if folder == "" {
		return
	}
	for _, width := range []int{desktop, phone} {
		tab.resize(width)
		height := tab.value(`new Promise(requestAnimationFrame).then(() => document.body.offsetHeight)`)
		shot := tab.call("Page.captureScreenshot", fmt.Sprintf(`{"captureBeyondViewport":true,"clip":{"x":0,"y":0,"width":%d,"height":%s,"scale":1}}`, width, height))
		testkit.Must(tab.t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d.png", name, width)), shot.Data, 0o600))
	}
}
