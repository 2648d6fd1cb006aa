package joinfile_test

import (
	"testing"

	"github.com/jetjoin/jetjoin/internal/engine/joinfile"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format"
)

func TestTimeSettingsTakeTheirVersion(t *testing.T) {
	for setting, want := range map[string]format.Version{
		"time_format: '%d/%m/%Y %T.%f %:z'": format.First,
		"time_format: '%s'":                 format.First,
		"time_format: '%b %e %T'":           format.Second,
		"time_format: unix_ms":              format.Second,
		"time_zone: Europe/Paris":           format.Second,
	} {
		join, err := joinfile.Parse([]byte(toSources + "  a: {time: t}\n  b: {time: t, " + setting + "}\n"))
		if err != nil {
			t.Fatal(err)
		}
		if got := spec.Needs(join); got != want {
			t.Errorf("%s takes version %d, want %d", setting, got, want)
		}
	}
}
