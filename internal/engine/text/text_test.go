package text_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/jetjoin/jetjoin/internal/engine/text"
)

func TestUTF16WithoutAMark(t *testing.T) {
	for _, want := range []string{
		"id,name\n1,Ann\n",
		"\nid\n1\n",
		"番号,id\nさくら,1\n",
		"一,id,name\n1,2,Ann\n", // the first zero is in the other half
		"#" + strings.Repeat("語", 200) + "\nname: x\n",
	} {
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			file, err := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(want))
			if err != nil {
				t.Fatal(err)
			}
			found := text.Encoding(file, nil)
			if found == nil {
				t.Fatalf("%q is not taken for UTF-16", file)
			}
			if got, err := found.NewDecoder().Bytes(file); err != nil || string(got) != want {
				t.Errorf("%v gives %q and %v, want %q", found, got, err, want)
			}
		}
	}
}

func TestNULsInCellsAreNotUTF16(t *testing.T) {
	for _, file := range []string{"", "id\na\x00b\x00c\x00d\x00\n", "id,name,address\n\x00,Ann,Paris\n"} {
		if found := text.Encoding([]byte(file), nil); found != nil {
			t.Errorf("%q is taken for %v", file, found)
		}
	}
}
