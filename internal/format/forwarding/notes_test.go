package forwarding_test

import (
	"fmt"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/row"
)

func TestNotesStayWithTheirRows(t *testing.T) {
	t.Parallel()
	for want, left := range map[string][]bool{
		"map[Join-Keys:[b;c] Join-Order:[2;3] Join-Traces:[t;]]": {true, false, false},
		"map[Join-Keys:[b] Join-Order:[2] Join-Traces:[t]]":      {true, false, true},
		"map[Join-Keys:[a;c] Join-Order:[1;3]]":                  {false, true, false},
	} {
		header := map[string][]string{row.KeysHeader: {"a;b;c"}, row.TracesHeader: {";t;"}, forwarding.OrderHeader: {"1;2;3"}}
		if forwarding.LeaveOut(header, left); fmt.Sprint(header) != want {
			t.Errorf("without %v: got %v, want %s", left, header, want)
		}
	}
}
