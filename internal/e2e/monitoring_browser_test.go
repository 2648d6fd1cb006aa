//go:build tools

package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

// monitoringTab is a page in headless Chromium, driven over the DevTools
// protocol: JSON messages that end in a zero byte, on file descriptors 3 and 4.
type monitoringTab struct {
	t        *testing.T
	requests *os.File
	answers  *bufio.Reader
	session  string
	lastID   int
}

// monitoringResult has the fields of every result that the tab asks for.
type monitoringResult struct {
	TargetID  string
	SessionID string
	Result    struct{ Value string }
}

func openMonitoringTab(t *testing.T, url string) *monitoringTab {
	t.Helper()
	theirRequests, requests, err := os.Pipe()
	testkit.Must(t, err)
	answers, theirAnswers, err := os.Pipe()
	testkit.Must(t, err)
	testkit.Must(t, answers.SetReadDeadline(time.Now().Add(3*testkit.Patience)))

	chromium := exec.Command("chromium", "--headless", "--remote-debugging-pipe", "--user-data-dir="+t.TempDir(),
		"--disable-gpu", "--disable-quic", "--disable-sync", "--no-first-run", "--disable-background-networking", "--disable-component-update")
	if os.Geteuid() == 0 { // its sandbox does not start as root
		chromium.Args = append(chromium.Args, "--no-sandbox")
	}
	var log testkit.Buffer
	// With its output captured, Wait also waits for the processes that it starts.
	chromium.Stderr, chromium.ExtraFiles = &log, []*os.File{theirRequests, theirAnswers}
	testkit.Must(t, chromium.Start())
	theirRequests.Close()
	theirAnswers.Close()
	t.Cleanup(func() {
		requests.Close() // which tells it to quit
		if err := chromium.Wait(); t.Failed() {
			t.Logf("Chromium ended with %v, and wrote:\n%s", err, &log)
		}
		answers.Close()
	})

	tab := &monitoringTab{t: t, requests: requests, answers: bufio.NewReader(answers)}
	target := tab.call("Target.createTarget", fmt.Sprintf(`{"url":%q}`, url)).TargetID
	tab.session = tab.call("Target.attachToTarget", fmt.Sprintf(`{"targetId":%q,"flatten":true}`, target)).SessionID
	return tab
}

func (tab *monitoringTab) call(method, params string) monitoringResult {
	tab.t.Helper()
	tab.lastID++
	_, err := fmt.Fprintf(tab.requests, `{"id":%d,"sessionId":%q,"method":%q,"params":%s}`+"\x00", tab.lastID, tab.session, method, params)
	testkit.Must(tab.t, err)
	for {
		message, err := tab.answers.ReadBytes(0)
		testkit.Must(tab.t, err)
		var answer struct {
			ID     int
			Result monitoringResult
		}
		testkit.Must(tab.t, json.Unmarshal(bytes.TrimSuffix(message, []byte{0}), &answer))
		if answer.ID == tab.lastID { // the others are events
			return answer.Result
		}
	}
}

// value returns that of a JavaScript expression, as text.
func (tab *monitoringTab) value(expression string, args ...any) string {
	tab.t.Helper()
	script := "String(" + fmt.Sprintf(expression, args...) + ")"
	return tab.call("Runtime.evaluate", fmt.Sprintf(`{"expression":%q}`, script)).Result.Value
}

// resize lays the page out for a screen of another width.
func (tab *monitoringTab) resize(width int) {
	tab.t.Helper()
	tab.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width":%d,"height":800,"deviceScaleFactor":1,"mobile":false}`, width))
}

// shows waits until an element's text has each of the phrases as whole words.
func (tab *monitoringTab) shows(selector string, phrases ...string) {
	tab.t.Helper()
	for _, phrase := range phrases {
		testkit.Eventually(tab.t, fmt.Sprintf("%s shows %q", selector, phrase), func() bool {
			text := tab.value(`(e => e?.innerText ?? e?.textContent)(document.querySelector(%q))`, selector)
			return strings.Contains(" "+strings.Join(strings.Fields(text), " ")+" ", " "+phrase+" ")
		})
	}
}
