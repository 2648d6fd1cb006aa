package deploy

import (
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"testing"
	"time"
)

type metadata struct {
	Name   string
	Labels labels
}

type labels map[string]string

func (selector labels) selects(p pod) bool {
	for name, value := range selector {
		if p.Metadata.Labels[name] != value {
			return false
		}
	}
	return len(selector) > 0
}

// pod is the part of a pod that decides what runs.
type pod struct {
	Metadata metadata
	Spec     struct {
		Hostname, Subdomain string
		GraceSeconds        int `yaml:"terminationGracePeriodSeconds"`
		Containers          [1]podContainer
		Volumes             []struct {
			Name      string
			ConfigMap *reference `yaml:"configMap"`
			Secret    *reference
		}
	}
}

type podContainer struct {
	Image         string
	Command, Args []string
	Env           []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef struct {
				FieldPath string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	EnvFrom []struct {
		ConfigMap *reference `yaml:"configMapRef"`
		Secret    *reference `yaml:"secretRef"`
	} `yaml:"envFrom"`
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Ports []struct {
		Name   string
		Number string `yaml:"containerPort"`
	}
	Startup   *podProbe `yaml:"startupProbe"`
	Liveness  *podProbe `yaml:"livenessProbe"`
	Readiness *podProbe `yaml:"readinessProbe"`
}

type podProbe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

// reference names a ConfigMap or a Secret.
type reference struct {
	Name       string
	SecretName string `yaml:"secretName"`
	Optional   bool
}

type service struct {
	Metadata metadata
	Spec     struct {
		Selector labels
		Ports    [1]struct {
			Port   string
			Target string `yaml:"targetPort"`
		}
	}
}

// port returns the number of a named port.
func (p pod) port(t *testing.T, name string) string {
	t.Helper()
	for _, port := range p.Spec.Containers[0].Ports {
		if port.Name == name {
			return port.Number
		}
	}
	t.Fatalf("%s has no port named %s", p.Metadata.Name, name)
	return ""
}

// kubelet makes containers of a namespace's pods.
type kubelet struct {
	services            []service
	configMaps, secrets map[string]map[string]string
}

func newKubelet(t *testing.T, c cluster, namespace string) kubelet {
	byName := func(kind string) map[string]map[string]string {
		type object struct {
			Metadata metadata
			Data     map[string]string
		}
		all := map[string]map[string]string{}
		for _, o := range list[object](t, c, namespace, kind) {
			all[o.Metadata.Name] = o.Data
		}
		return all
	}
	k := kubelet{list[service](t, c, namespace, "services"), byName("configmaps"), byName("secrets")}
	for _, secret := range k.secrets {
		for key, encoded := range secret {
			value, err := base64.StdEncoding.DecodeString(encoded)
			must(t, err)
			secret[key] = string(value)
		}
	}
	return k
}

// data returns what the ConfigMap or the Secret holds, whichever is named.
func (k kubelet) data(t *testing.T, configMap, secret *reference) map[string]string {
	ref, objects := configMap, k.configMaps
	if secret != nil {
		ref, objects = secret, k.secrets
	}
	if ref == nil {
		return nil
	}
	data, found := objects[ref.Name+ref.SecretName]
	if !found && !ref.Optional {
		t.Fatalf("a pod needs %+v, which does not exist", *ref)
	}
	return data
}

func (k kubelet) container(t *testing.T, p pod) *container {
	spec := p.Spec.Containers[0]
	c := &container{
		name: p.Metadata.Name, hosts: k.hosts(t, p), image: spec.Image, argv: slices.Concat(spec.Command, spec.Args),
		env: map[string]string{}, files: map[string]string{}, grace: time.Duration(p.Spec.GraceSeconds) * time.Second,
	}
	for _, from := range spec.EnvFrom {
		maps.Copy(c.env, k.data(t, from.ConfigMap, from.Secret))
	}
	for _, variable := range spec.Env {
		c.env[variable.Name] = variable.Value
		if variable.ValueFrom.FieldRef.FieldPath == "metadata.name" {
			c.env[variable.Name] = p.Metadata.Name
		}
	}
	volumes := map[string]map[string]string{}
	for _, volume := range p.Spec.Volumes {
		volumes[volume.Name] = k.data(t, volume.ConfigMap, volume.Secret)
	}
	for _, mount := range spec.Mounts {
		c.dirs = append(c.dirs, mount.Path)
		for name, content := range volumes[mount.Name] {
			c.files[path.Join(mount.Path, name)] = content
		}
	}
	for _, declared := range []*podProbe{spec.Startup, spec.Liveness, spec.Readiness} {
		if declared != nil {
			c.probes = append(c.probes, probe{url: "http://:" + p.port(t, declared.Get.Port) + declared.Get.Path})
		}
	}
	return c
}

// hosts returns the names that the cluster's DNS would give a pod.
func (k kubelet) hosts(t *testing.T, p pod) (hosts []string) {
	for _, s := range k.services {
		if !s.Spec.Selector.selects(p) {
			continue
		}
		if port := s.Spec.Ports[0]; port.Port != p.port(t, port.Target) {
			t.Fatalf("the Service %s translates port %s, which a local process cannot follow", s.Metadata.Name, port.Port)
		}
		hosts = append(hosts, s.Metadata.Name)
		if s.Metadata.Name == p.Spec.Subdomain {
			hosts = append(hosts, p.Spec.Hostname+"."+p.Spec.Subdomain)
		}
	}
	return hosts
}
