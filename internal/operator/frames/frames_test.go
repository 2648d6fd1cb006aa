package frames_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/operator/frames"
)

func TestFramesComeBackAsTheyWereWritten(t *testing.T) {
	var stored bytes.Buffer
	w := frames.NewWriter(&stored)
	if err := errors.Join(w.Write([]byte("first")), w.Write(nil), w.WriteJSON([]int{1}), w.Flush()); err != nil {
		t.Fatal(err)
	}
	var got []string
	err := frames.NewReader(&stored).Each("part", 4, func(body []byte) error {
		got = append(got, string(body))
		return nil
	})
	if want := []string{"first", "", "[1]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if err == nil || !strings.HasPrefix(err.Error(), "part 4 of 4: the snapshot is cut short") {
		t.Errorf("past the end: got %v", err)
	}
}
