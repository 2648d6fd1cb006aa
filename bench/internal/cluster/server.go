//go:build unix

package cluster

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
)

// serverVariable holds the settings of a process that is to be a server.
const serverVariable = "JETJOIN_BENCH_SERVER"

type settings struct {
	Name, Store     string
	Port, RoutePort int
	Routes          []string
}

// ServeIfAsked must come first in the main of a program that starts a
// [Cluster], whose servers are that program run again. In those it never returns.
func ServeIfAsked() {
	text, asked := os.LookupEnv(serverVariable)
	if !asked {
		return
	}
	if err := serve(text); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(text string) error {
	var set settings
	if err := json.Unmarshal([]byte(text), &set); err != nil {
		return err
	}
	options := &server.Options{ServerName: set.Name, Host: loopback, Port: set.Port, JetStream: true, StoreDir: set.Store, Logtime: true}
	if len(set.Routes) > 1 {
		// A client that learnt the servers' own addresses would go round its proxy.
		options.Cluster = server.ClusterOpts{Name: "bench", Host: loopback, Port: set.RoutePort, NoAdvertise: true}
		options.Routes = server.RoutesFromStr(strings.Join(set.Routes, ","))
	}
	s, err := server.NewServer(options)
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	s.Start()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // however it ends, the parent is gone
		s.Shutdown()
	}()
	s.WaitForShutdown()
	return nil
}
