//go:build unix

package main

import (
	"context"
	"fmt"
	"syscall"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// leader returns the server that leads one of the join's streams, most often the output.
func (s strike) leader() (server *cluster.Process, _ error) {
	name := s.store.Spec.Name
	streams := []string{subjects.OutStream(name), subjects.OutStream(name), names.KVStream(name)}
	if inputs := s.inputStreams(); len(inputs) > 0 {
		streams = append(streams, inputs[0])
	}
	if len(s.store.Spec.Tables) > 0 {
		for _, table := range s.store.Origins[len(s.store.Spec.Sources):] {
			streams = append(streams, table.Stream)
		}
	}
	if _, inBucket := names.BucketKey(s.store.Spec.Output.Subject); inBucket {
		streams = append(streams, docsStream)
	} else if s.store.Spec.Output.Subject != "" {
		streams = append(streams, targetStream)
	}
	err := retry(s.ctx, "finding a leader", func(ctx context.Context) error {
		info, err := s.store.NATS.Stream(streams[s.luck%len(streams)]).Info(ctx)
		if err != nil {
			return err
		}
		for n := range s.hub.Size() {
			if cluster.Name(n) == info.Cluster.Leader {
				server = s.hub.Server(n)
				return nil
			}
		}
		return fmt.Errorf("no server is called %q", info.Cluster.Leader)
	})
	return server, err
}

func (s strike) killLeader() error {
	server, err := s.leader()
	if err != nil {
		return err
	}
	server.Kill()
	s.wait()
	return s.hub.Revive(s.ctx)
}

// freezeLeader ends with a server that still believes it leads, and answers so.
func (s strike) freezeLeader() error {
	server, err := s.leader()
	if err != nil {
		return err
	}
	server.Signal(syscall.SIGSTOP)
	s.wait()
	server.Signal(syscall.SIGCONT)
	return nil
}

// restartServers ends with a worker that has to start on a cluster that has no leaders yet.
func (s strike) restartServers() error {
	if err := s.bounceServers(); err != nil {
		return err
	}
	return s.killAndReplace()
}

// bounceServers has all of them down at once: killed, or else shut down.
func (s strike) bounceServers() error {
	for n := range s.hub.Size() {
		if s.luck%2 == 0 {
			s.hub.Server(n).Kill()
		} else if err := s.hub.Server(n).Terminate(s.ctx); err != nil {
			return err
		}
	}
	return s.hub.Revive(s.ctx)
}
