//go:build unix

package cluster

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// Neighbour is the user and the password of a second account, which has no limit
// of its own. It exists on servers with [Limits].
const Neighbour = "neighbour"

// Config says what servers to run.
type Config struct {
	Size int
	// Domain, if set, is their JetStream domain, and lets them have a [Leaf].
	Domain string
	// Limits, unless zero, bound their file storage.
	Limits Limits

	hub string // host:port that they connect to as a leaf
}

// Limits are in bytes.
type Limits struct {
	// Server is for each server, and all accounts together.
	Server int64
	// Account is for clients that name no user, and counts every replica.
	Account int64
}

// ports are where one server listens.
type ports struct{ client, route, leaf int }

// block is a part of a server's configuration, whose syntax includes JSON.
type block map[string]any

// writeConfig returns the file that configures a server.
func (c *Cluster) writeConfig(n int) (path string, _ error) {
	own, jetStream := c.ports[n], block{"store_dir": filepath.Join(c.dir, Name(n))}
	file := block{"server_name": Name(n), "listen": address(own.client), "jetstream": jetStream}
	if c.Size() > 1 {
		var routes []string
		for _, other := range c.ports {
			routes = append(routes, "nats://"+address(other.route))
		}
		// A client that learnt the servers' own addresses would go round its proxy.
		file["cluster"] = block{"name": "bench", "listen": address(own.route), "routes": routes, "no_advertise": true}
	}
	if c.config.Domain != "" {
		jetStream["domain"] = c.config.Domain
		file["leafnodes"] = block{"listen": address(own.leaf)}
	}
	if c.config.hub != "" {
		file["leafnodes"] = block{"remotes": []block{{"url": "nats://" + c.config.hub, "ignore_discovered_servers": true}}}
	}
	if limits := c.config.Limits; limits != (Limits{}) {
		const user = "bench"
		jetStream["max_file_store"] = limits.Server
		file["no_auth_user"] = user
		file["accounts"] = block{user: account(user, limits.Account), Neighbour: account(Neighbour, -1)}
	}
	text, err := json.MarshalIndent(file, "", "  ")
	if err != nil {
		return "", err
	}
	path = filepath.Join(c.dir, Name(n)+".conf")
	return path, os.WriteFile(path, text, 0o600)
}

func account(user string, limit int64) block {
	return block{"users": []block{{"user": user, "password": user}}, "jetstream": block{"max_file": limit}}
}
