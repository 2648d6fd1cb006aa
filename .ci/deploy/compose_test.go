package deploy

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// project is the part of "docker-compose config" that decides what runs.
type project struct {
	Configs  map[string]struct{ Content string }
	Services map[string]struct {
		Image           string
		Scale           int
		Command         []string
		Environment     map[string]string
		Healthcheck     struct{ Test []string }
		StopGracePeriod time.Duration `yaml:"stop_grace_period"`
		Configs         []struct{ Source, Target string }
		Volumes         []struct{ Type, Source, Target string }
		Ports           []struct {
			HostIP string `yaml:"host_ip"`
			Target string
		}
	}
}

func TestCompose(t *testing.T) {
	file := shipped(t, "docker-compose.yml")
	_, err := composeConfig(strings.Replace(file, "read_only:", "read_olny:", 1))
	refused(t, err, "read_olny")
	text, err := composeConfig(file)
	must(t, err)
	p := decode[project](t, text)

	for name, service := range p.Services {
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes port %s beyond loopback", name, port.Target)
			}
			if name == "worker" {
				t.Errorf("worker publishes port %s, so it cannot be scaled", port.Target)
			}
		}
	}

	f := startFleet(t, p.containers(t))
	f.roll(t)
	wantStatusPage(t, f.feeder.network["status"], p.Services["status"].Ports[0].Target)
	f.wantNothingLost(t)
}

func TestComposeTakesAFolder(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "orders.yaml"), shipped(t, "examples/orders/orders.yaml"))
	write(t, filepath.Join(dir, "people.yaml"), shipped(t, "examples/people/people.yaml"))
	text, err := composeConfig(shipped(t, "docker-compose.yml"), "JOINS="+dir)
	must(t, err)
	hosts := network{}
	for _, c := range decode[project](t, text).containers(t) {
		hosts.add(t, c)
	}
	hosts["status"].probes = []probe{{url: "http://:8080/joins/orders/readyz"}, {url: "http://:8080/joins/people/readyz"}}
	for _, service := range []string{"nats", "status"} {
		hosts[service].start(t)
		hosts[service].awaitProbes(t)
	}
	hosts["status"].stop(t)
}

func composeConfig(file string, env ...string) (string, error) {
	cmd := command(checkout, env, "docker-compose", "--file", "-", "config")
	cmd.Stdin = strings.NewReader(file)
	return try(cmd)
}

func (p project) containers(t *testing.T) (containers []*container) {
	const defaultGrace = 10 * time.Second
	for name, service := range p.Services {
		c := container{
			hosts: []string{name}, image: cmp.Or(service.Image, ourImage), argv: service.Command, env: service.Environment,
			files: map[string]string{}, grace: cmp.Or(service.StopGracePeriod, defaultGrace),
		}
		if test := service.Healthcheck.Test; test != nil {
			c.probes = []probe{{argv: test[1:]}} // after "CMD"
		}
		for _, config := range service.Configs {
			c.files[config.Target] = p.Configs[config.Source].Content
		}
		for _, volume := range service.Volumes {
			if volume.Type == "volume" {
				c.dirs = append(c.dirs, volume.Target)
				continue
			}
			must(t, filepath.WalkDir(volume.Source, func(path string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				content, err := os.ReadFile(path)
				c.files[volume.Target+strings.TrimPrefix(path, volume.Source)] = string(content)
				return err
			}))
		}
		for n := range cmp.Or(service.Scale, 1) {
			replica := c
			replica.name = fmt.Sprint(name, "-", n+1)
			containers = append(containers, &replica)
		}
	}
	return containers
}
