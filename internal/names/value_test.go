package names_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/testkit/property"
)

func TestOnlyAnEncodedValueIsReadFromAKey(t *testing.T) {
	t.Parallel()
	property.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.SampledFrom([]rune("==2E5F4e_.é")), 0, 7, -1).Draw(t, "text")
		if value, ok := names.AppendFromKey(nil, names.AppendInKey(nil, []byte(text))); !ok || string(value) != text {
			t.Fatalf("%q comes back as %q, %t", text, value, ok)
		}
		if value, ok := names.AppendFromKey(nil, []byte(text)); ok && string(names.AppendInKey(nil, value)) != text {
			t.Fatalf("%q is read as %q, which is encoded otherwise", text, value)
		}
	})
}
