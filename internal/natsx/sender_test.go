package natsx

import (
	"testing"

	"github.com/nats-io/nats.go"
)

func TestAcksAreReadWhateverCameBefore(t *testing.T) {
	t.Parallel()
	var s Sender
	for _, c := range []struct {
		ack  string
		want Receipt
	}{
		{`7}`, Receipt{}},
		{`{"stream":"A","seq":1}`, Receipt{Stream: "A", Seq: 1}},
		{`{"stream":"A","seq":22}`, Receipt{Stream: "A", Seq: 22}},
		{`{"stream":"B","domain":"hub","seq":3}`, Receipt{Stream: "B", Seq: 3}},
		{`{"stream":"A","seq":4,"duplicate": true}`, Receipt{Stream: "A", Seq: 4}},
		{`{"stream":"B","domain":"hub","seq":5}`, Receipt{Stream: "B", Seq: 5}},
		{`{"stream":"B","domain":"hub","seq":0}`, Receipt{Stream: "B"}},
		{`6}`, Receipt{}},
	} {
		if got, isAck := s.readReceipt(&nats.Msg{Data: []byte(c.ack)}); got != c.want || isAck != (c.want.Seq > 0) {
			t.Errorf("%s: got %+v and %t", c.ack, got, isAck)
		}
	}
}
