package mark_test

import (
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/eventtime"
	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/mark"
)

func TestDoubtStandsUntilASoundTimeAMinuteLater(t *testing.T) {
	var doubts mark.Doubts
	for _, step := range []struct {
		second       int
		source, text string
		want         int
	}{
		{0, "a", "19786", 1},
		{50, "a", "19787", 1},
		{100, "a", "1709546400", 1},
		{110, "b", "1709546400", 1},
		{110, "a", "unreadable", 1},
		{110, "a", "1709546400", 0},
	} {
		var found record.Reading
		found.Time, found.Doubt, _ = new(eventtime.Parser).Parse([]byte(step.text), time.Time{}, format.Newest)
		if doubts.Note(step.source, &found, at(step.second)); len(doubts) != step.want {
			t.Fatalf("after %+v: %+v", step, doubts)
		}
	}
}
