package natsx

import (
	"testing"

	"github.com/nats-io/nats.go"
)

func TestDeliveryIsReadFromEachFormOfReplySubject(t *testing.T) {
	t.Parallel()
	for reply, want := range map[string]bool{
		"$JS.ACK.S.c.1.42.7.1700000000123456789.0":               true,
		"$JS.ACK._.hash.S.c.1.42.7.1700000000123456789.0":        true,
		"$JS.ACK.hub.hash.S.c.1.42.7.1700000000123456789.0.9.x1": true,
		"":                                      false,
		"$JS.ACK.S.c.1.42.7.0":                  false,
		"$JS.ACK.S.c.1.4x2.7.17000000001.0":     false,
		"$JS.ACK.S.c.1.42..1700000000123456.0":  false,
		"$JS.ACK.d.S.c.1.42.7.17000000001234.0": false,
	} {
		d, isMessage := delivery(&nats.Msg{Reply: reply}, nil)
		if isMessage != want || want && (d.Seq != 42 || d.count != 7 || d.Stamp.UnixNano() != 1700000000123456789 || !d.last) {
			t.Errorf("%q: got %+v, %v", reply, d, isMessage)
		}
	}
}
