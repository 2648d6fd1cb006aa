//go:build unix

package cluster

import (
	"context"
	"os"
	"path/filepath"
)

// LeafDomain is the JetStream domain of a [Leaf].
const LeafDomain = "edge"

// Leaf is a server with a JetStream of its own, joined to a hub as a leaf node.
type Leaf struct {
	*Cluster
	// Link carries all that passes between the leaf and its hub.
	Link *Proxy
}

// StartLeaf gives a cluster that has a domain a leaf. It returns once the leaf
// takes connections, which may be before its link is up.
func (c *Cluster) StartLeaf(ctx context.Context) (*Leaf, error) {
	dir := filepath.Join(c.dir, "leaf")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	var hubs []string
	for _, p := range c.ports {
		hubs = append(hubs, address(p.leaf))
	}
	link, err := newProxy(hubs)
	if err != nil {
		return nil, err
	}
	leaf, err := Start(ctx, dir, Config{Size: 1, Domain: LeafDomain, hub: link.listener.Addr().String()})
	if err != nil {
		link.Close()
		return nil, err
	}
	return &Leaf{leaf, link}, nil
}

// Close kills the leaf's server and ends its link.
func (l *Leaf) Close() {
	l.Cluster.Close()
	l.Link.Close()
}
