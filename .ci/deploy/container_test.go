package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// container is what the compose file or a pod says to run.
type container struct {
	name   string
	hosts  []string // the names by which others reach it
	image  string
	argv   []string
	env    map[string]string
	files  map[string]string // by path
	dirs   []string          // the paths of its volumes
	probes []probe
	grace  time.Duration

	network network
	root    string
	ports   map[string]string // to loopback addresses
	process *process
}

// probe is a URL to get or a command to run, inside the container.
type probe struct {
	url  string
	argv []string
}

// network runs containers as local processes. It maps their addresses to
// loopback and their mounts to temporary directories, and changes nothing else.
type network map[string]*container

// add connects a container. A name that several share reaches the first.
func (n network) add(t *testing.T, c *container) {
	c.network, c.root, c.ports = n, t.TempDir(), map[string]string{}
	for _, host := range c.hosts {
		if n[host] == nil {
			n[host] = c
		}
	}
}

var (
	addressPattern = regexp.MustCompile(`[\w.-]*:\d{4,5}\b`)
	pathPattern    = regexp.MustCompile(`(/[\w.-]+)+`)
)

// local rewrites the addresses and paths in a text that the container sees.
func (c *container) local(t *testing.T, text string) string {
	t.Helper()
	text = addressPattern.ReplaceAllStringFunc(text, func(address string) string {
		host, port, _ := strings.Cut(address, ":")
		owner := c.network[host]
		if host == "" || host == "0.0.0.0" || host == "127.0.0.1" {
			owner = c
		}
		if owner == nil {
			t.Fatalf("%s names the host %s, and nothing has that name", c.name, host)
		}
		if owner.ports[port] == "" {
			owner.ports[port] = freeAddress()
		}
		return owner.ports[port]
	})
	return pathPattern.ReplaceAllStringFunc(text, func(path string) string {
		if _, err := os.Stat(filepath.Join(c.root, path)); err != nil {
			return path
		}
		return filepath.Join(c.root, path)
	})
}

// start starts the container, or starts it again with its volumes as they were.
func (c *container) start(t *testing.T) {
	t.Helper()
	for _, dir := range c.dirs {
		must(t, os.MkdirAll(filepath.Join(c.root, dir), 0o755))
	}
	for path, content := range c.files {
		write(t, filepath.Join(c.root, path), c.local(t, content))
	}
	c.process = start(t, c.name, c.exec(t, c.argv...))
}

// exec returns one of the image's programs, with the container's variables and no others.
func (c *container) exec(t *testing.T, argv ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(program(t, c.image, argv[0]), c.localAll(t, argv[1:])...)
	cmd.Dir, cmd.Env = c.root, []string{}
	for name, value := range c.env {
		cmd.Env = append(cmd.Env, name+"="+c.local(t, value))
	}
	return cmd
}

func (c *container) localAll(t *testing.T, texts []string) (local []string) {
	t.Helper()
	for _, text := range texts {
		local = append(local, c.local(t, text))
	}
	return local
}

func (c *container) check(t *testing.T, p probe) (err error) {
	t.Helper()
	if p.url != "" {
		_, err = get(c.local(t, p.url))
	} else {
		_, err = try(command("", nil, c.localAll(t, p.argv)...))
	}
	return err
}

func (c *container) awaitProbes(t *testing.T) {
	t.Helper()
	for _, p := range c.probes {
		c.process.await(t, func() error { return c.check(t, p) })
	}
}

// stop also shows that each probe can fail.
func (c *container) stop(t *testing.T) {
	t.Helper()
	c.process.stop(t, c.grace)
	for _, p := range c.probes {
		if c.check(t, p) == nil {
			t.Errorf("the probe %v of %s passes with nothing running", p, c.name)
		}
	}
}
