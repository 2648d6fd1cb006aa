package decode

import (
	"strings"
	"testing"
)

func TestTooManyColumnsAreRefused(t *testing.T) {
	for _, separator := range []string{",", ";", "\t"} {
		wide := strings.Repeat(separator+"c", 100_000) + "\n"
		for _, opts := range []Options{byID, {}} {
			expect(t, transcript(strings.NewReader("id"+wide+"1"+wide), opts), "fatal f: the file has more than the limit of 65536 columns")
		}
		// Under a header that fits, such a row costs only itself.
		expect(t, transcript(strings.NewReader("id"+separator+"name\n1"+wide+"2"+separator+"b\n"), byID),
			"f:2: the row has more than the limit of 65536 cells", `3 {"id":"2","name":"b"}`)
	}
}
