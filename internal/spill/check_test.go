package spill

import (
	"fmt"
	"strings"
	"testing"
)

func TestMemoryMustFitTheWorkerAndTheContainer(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		bytes     int64
		container uint64
		want      string
	}{
		{0, 64e6, "<nil>"},
		{128e6, 0, "<nil>"},
		{512 << 20, 512 << 20, "<nil>"},
		{512, 0, "512 B is too little for a worker: give at least 128 MB"},
		{-1, 0, "-1 B is too little"},
		{1e9, 512 << 20, "1 GB is over the container's limit of 536.8 MB"},
	} {
		if got := fmt.Sprint(checkMemory(c.bytes, c.container)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%d bytes in a container of %d: got %s, want %s", c.bytes, c.container, got, c.want)
		}
	}
}
