package ingest

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestAFileThatLooksInOrderIs(t *testing.T) {
	// Each has a second of a minute, for the time or for what might be taken for it.
	spellings := []string{
		`{"k":1,"a":{"t":17000000%02d}}`, `{"k":1,"a.t" : "17000000%02d"}`, "{\"k\":1,\"a\":{\"t\"\n:\n17000000%02d.0}}", `{"k":1,"a.t":1.7000000%02de9}`,
		`{"k":1,"a.t":"2023-11-14T22:13:%02dZ"}`, `{"k":1,"a.\u0074":17000000%02d}`, `{"k":1,"a.t":"\u00317000000%02d"}`, `{"k":1,"a.t":"17000000%02d\n"}`,
		`{"k":1,"b":{"t":17000000%02d}}`, `{"k":1,"a.t":null,"s":"\u00e9}t\":%d"}`, `{"k":1,"a.t":"soon %d"}`, `{"k":1,"a.t":17000000%02d,"a.t":1700000030}`,
		`{"k":1,"a.t":17000000%02d`, `{"k":1,"a.t":-.%d}`, `{"k":"t","a.t":[%d]}`,
	}
	join := testkit.Spec(t, "{name: j, key: k, sources: {a: {time: a.t}, b: {time: t}}}")
	path, random, proved := filepath.Join(t.TempDir(), "a.jsonl"), rand.New(rand.NewPCG(1, 2)), 0
	for range 600 {
		var text strings.Builder
		text.WriteString(`{"k":1,"a.t":1700000000}`)
		for range 1 + random.IntN(3) {
			fmt.Fprintf(&text, "\n"+spellings[random.IntN(len(spellings))], random.IntN(60))
		}
		testkit.Must(t, os.WriteFile(path, []byte(text.String()), 0o600))
		m, err := Open(t.Context(), Config{Spec: join, Files: []File{{"a", path}}, Messages: io.Discard})
		testkit.Must(t, err)
		if f := m.files[0]; f.looksInOrder(t.Context()) {
			if proved++; !f.inOrder(t.Context()) {
				t.Errorf("this is out of order:\n%s", &text)
			}
		}
		m.Close()
	}
	if proved < 100 {
		t.Errorf("only %d files looked in order", proved)
	}
}
