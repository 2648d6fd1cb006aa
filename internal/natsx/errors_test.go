package natsx

import (
	"context"
	"fmt"
	"net"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func TestOnlyWhatTimeCuresIsTransient(t *testing.T) {
	for err, want := range map[error]bool{
		&net.OpError{Op: "write", Err: syscall.EPIPE}:      true,
		&net.OpError{Op: "write", Err: syscall.ECONNRESET}: true,
		&jetstream.APIError{ErrorCode: 10008}:              true,
		nats.ErrDisconnected:                               true,
		context.DeadlineExceeded:                           true,
		jetstream.ErrNoStreamResponse:                      true,

		jetstream.ErrStreamNotFound: false,
		nats.ErrConnectionClosed:    false,
		nats.ErrPermissionViolation: false,
		nats.ErrMaxPayload:          false,
		context.Canceled:            false,
		ErrFull:                     false,
	} {
		if got := IsTransient(fmt.Errorf("publishing: %w", err)); got != want {
			t.Errorf("IsTransient(%v) = %t, want %t", err, got, want)
		}
	}
}
