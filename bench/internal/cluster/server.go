//go:build unix

package cluster

import (
	"fmt"
	"os"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/bench/internal/profile"
)

// serverVariable names the configuration file of a process that is to be a server.
const serverVariable = "JETJOIN_BENCH_SERVER"

// ServeIfAsked must come first in the main of a program that starts a
// [Cluster], whose servers are that program run again. In those it never returns.
func ServeIfAsked() {
	file, asked := os.LookupEnv(serverVariable)
	if !asked {
		return
	}
	if err := serve(file); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(file string) error {
	options, err := server.ProcessConfigFile(file)
	if err != nil {
		return err
	}
	s, err := server.NewServer(options)
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	s.Start()
	go func() {
		profile.Serve(os.Stdin) // when that ends, the parent is gone
		s.Shutdown()
	}()
	s.WaitForShutdown()
	return nil
}
