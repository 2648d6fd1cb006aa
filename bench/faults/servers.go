//go:build unix

package main

import (
	"context"
	"log/slog"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
	"github.com/jetjoin/jetjoin/internal/cli/connect"
)

// servers are a site that is running.
type servers struct {
	site site
	// hub holds the join.
	hub  *cluster.Cluster
	leaf *cluster.Leaf // nil unless someone is remote
}

func startServers(ctx context.Context, dir string, where site, records int) (s servers, err error) {
	s.site = where
	if s.hub, err = cluster.Start(ctx, dir, where.config(records)); err != nil || where.remote == nobody {
		return s, err
	}
	if s.leaf, err = s.hub.StartLeaf(ctx); err != nil {
		s.close()
	}
	return s, err
}

func (s servers) close() {
	if s.leaf != nil {
		s.leaf.Close()
	}
	s.hub.Close()
}

// entrance is where someone connects, and the domain to name there to reach the join.
type entrance struct {
	*cluster.Cluster
	domain string
}

func (s servers) entrance(who party) entrance {
	if who == s.site.remote {
		return entrance{s.leaf.Cluster, hubDomain}
	}
	return entrance{Cluster: s.hub}
}

// direct has the URLs of the hub's servers, by no proxy.
func (s servers) direct() string { return strings.Join(s.hub.Addresses(), ",") }

// dial returns a client that outlasts every outage, and must be closed.
func dial(url, domain string, options ...nats.Option) (jetstream.JetStream, error) {
	options = append(append(connect.Lasting(slog.New(slog.DiscardHandler)), nats.RetryOnFailedConnect(true)), options...)
	nc, err := nats.Connect(url, options...)
	if err != nil {
		return nil, err
	}
	if domain == "" {
		return jetstream.New(nc)
	}
	return jetstream.NewWithDomain(nc, domain)
}

// createStream waits out the elections, and a link that is not up yet.
func createStream(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) (stream jetstream.Stream, err error) {
	err = insist(ctx, "creating stream "+config.Name, func(ctx context.Context) error {
		stream, err = js.CreateStream(ctx, config)
		return err
	})
	return stream, err
}
