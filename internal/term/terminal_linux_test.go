package term_test

import (
	"bufio"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jetjoin/jetjoin/internal/term"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// openTerminal returns a pseudo-terminal, and what appears on it.
func openTerminal(t *testing.T) (terminal *os.File, screen *bufio.Reader) {
	t.Helper()
	open := func(path string) *os.File {
		file, err := os.OpenFile(path, os.O_RDWR|unix.O_NOCTTY, 0)
		testkit.Must(t, err)
		t.Cleanup(func() { file.Close() })
		return file
	}
	control := open("/dev/ptmx")
	testkit.Must(t, unix.IoctlSetPointerInt(int(control.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(control.Fd()), unix.TIOCGPTN)
	testkit.Must(t, err)
	return open("/dev/pts/" + strconv.Itoa(int(number))), bufio.NewReader(control)
}

func TestATerminalGetsTextWithEscapesMadeHarmless(t *testing.T) {
	terminal, screen := openTerminal(t)
	term.Logger(terminal).Warn("dead letter", "detail", "\x1b[2J\u009b\n")

	got, err := screen.ReadString('\n')
	testkit.Must(t, err)
	if want := `level=WARN msg="dead letter" detail="\x1b[2J\u009b\n"` + "\r\n"; !strings.HasSuffix(got, want) {
		t.Errorf("the terminal shows %q, want it to end in %q", got, want)
	}
}
