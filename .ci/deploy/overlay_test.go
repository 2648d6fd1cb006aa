package deploy

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTheBaseRunsEachJoinOfAnOverlay(t *testing.T) {
	for generator, want := range map[string][]string{
		"behavior: replace, files: [join.yaml=orders.yaml]":           {"orders"},
		"behavior: merge, files: [join.yaml=orders.yaml, shop.proto]": {"orders"},
		"behavior: replace, files: [orders.yaml, clicks.yaml]":        {"clicks", "orders"},
	} {
		dir := filepath.Join(copyManifests(t), "overlay")
		write(t, filepath.Join(dir, "kustomization.yaml"), "resources: [../base]\nconfigMapGenerator: [{name: jetjoin-join, "+generator+"}]\n")
		write(t, filepath.Join(dir, "orders.yaml"), shipped(t, "examples/orders/orders.yaml"))
		write(t, filepath.Join(dir, "clicks.yaml"), shipped(t, "examples/clicks/clicks.yaml"))
		write(t, filepath.Join(dir, "shop.proto"), `syntax = "proto3";`)

		c := workerOf(t, render(t, dir))
		root := t.TempDir()
		for path, content := range c.files {
			write(t, filepath.Join(root, path), content)
		}
		config := filepath.Join(root, c.argv[slices.Index(c.argv, "--config")+1])
		checked := output(t, command("", nil, program(t, ourImage, "worker"), "check", "--config", config))
		if got := submatches(`join (\S+) is valid`, checked); !slices.Equal(got, want) {
			t.Errorf("with %s, a worker finds the joins %v, want %v", generator, got, want)
		}
	}
}

// workerOf returns the container of the one Deployment in some manifests.
func workerOf(t *testing.T, manifests string) *container {
	k := kubelet{configMaps: map[string]map[string]string{}}
	var template pod
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		object := decode[struct {
			Kind     string
			Metadata metadata
			Data     map[string]string
			Spec     struct{ Template pod }
		}](t, document)
		switch object.Kind {
		case "ConfigMap":
			k.configMaps[object.Metadata.Name] = object.Data
		case "Deployment":
			template = object.Spec.Template
		}
	}
	return k.container(t, template)
}
