package explain

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestArgumentsAreKeysOrParts(t *testing.T) {
	t.Parallel()
	for key, want := range map[string]string{"id": `["1" "2"]`, "[x, y, z]": `[("1", "2", "1")]`} {
		keys, err := ParseKeys(testkit.Spec(t, "{name: j, key: "+key+", sources: {a: {}, b: {}}}"), "", []string{"1", "2", "1"})
		if got := fmt.Sprint(keys); err != nil || got != want {
			t.Errorf("key %s: got %s, %v; want %s", key, got, err, want)
		}
	}
}

func TestAJoinWithoutAKeyHasNoneToExplain(t *testing.T) {
	t.Parallel()
	_, err := ParseKeys(testkit.Spec(t, "{name: j, sources: {a: {}}}"), "", []string{"1"})
	if err == nil || !strings.Contains(err.Error(), "the join has no key") {
		t.Errorf("got %v", err)
	}
}

func TestWhatLooksLikeTen(t *testing.T) {
	t.Parallel()
	for part, want := range map[string]bool{
		"010": true, "10.0": true, "1e1": true, "+10": true, "\ufeff1 0": true, "１０": true,
		"100": false, "-10": false, "10.5": false, "0xa": false, "1e999999999": false,
	} {
		if got := (Key{part}).loose() == (Key{"10"}).loose(); got != want {
			t.Errorf("%q: got %t, want %t", part, got, want)
		}
	}
}

func TestMentionsAreWholeWords(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		`{"n":5}`: true, `{"m":15,"n":"5"}`: true, "5": true,
		`{"n":15}`: false, `{"n":"5a"}`: false, `{"n":55}`: false, "": false,
	} {
		if got := (Key{"5"}).mentionedIn(text); got != want {
			t.Errorf("%q: got %t, want %t", text, got, want)
		}
	}
}
