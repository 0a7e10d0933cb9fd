package main

import (
	"cmp"
	"encoding/json"
	"io"
	"net"
	"net/url"
	"slices"
	"sync"
	"time"
)

const (
	loadBalancerAddress = "127.0.0.1:6444"
	loadBalancerURL     = "https://" + loadBalancerAddress
	loadBalancerState   = agentDir + "/etc/k3s-agent-load-balancer.json"
)

// loadBalancer lets an agent outlive the server that it joined through. It remembers the others across restarts.
type loadBalancer struct {
	ServerURL       string
	ServerAddresses []string

	lock                sync.Mutex
	configured, current string
	connections         []net.Conn
}

func startLoadBalancer(server *url.URL) *loadBalancer {
	b := &loadBalancer{configured: net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443"))}
	if json.Unmarshal([]byte(readText(loadBalancerState)), b) != nil || b.ServerURL != server.String() {
		b.ServerURL, b.ServerAddresses = server.String(), nil
	}
	listener := must(net.Listen("tcp", loadBalancerAddress))
	go func() {
		for {
			go b.forward(must(listener.Accept()))
		}
	}()
	return b
}

func (b *loadBalancer) forward(local net.Conn) {
	defer local.Close()
	remote := b.dial()
	if remote == nil {
		return
	}
	go func() {
		io.Copy(remote, local)
		remote.Close()
	}()
	io.Copy(local, remote)
}

// candidates lists the current server first. The caller holds the lock.
func (b *loadBalancer) candidates() []string {
	all := slices.Clone(b.ServerAddresses)
	if !slices.Contains(all, b.configured) {
		all = append(all, b.configured)
	}
	first := max(slices.Index(all, b.current), 0)
	return slices.Concat(all[first:], all[:first])
}

func (b *loadBalancer) dial() net.Conn {
	b.lock.Lock()
	candidates := b.candidates()
	b.lock.Unlock()
	for _, address := range candidates {
		if connection, err := net.DialTimeout("tcp", address, 2*time.Second); err == nil {
			b.lock.Lock()
			defer b.lock.Unlock()
			b.current, b.connections = address, append(b.connections, connection)
			return connection
		}
	}
	return nil
}

// learnServers is also the health check: a server that gives no answer is left for the next one.
func (b *loadBalancer) learnServers(supervisor client) {
	supervisor.http.Timeout = 5 * time.Second
	for ; ; time.Sleep(2 * time.Second) {
		var addresses []string
		err := supervisor.get("/v1-k3s/apiservers", &addresses)
		b.lock.Lock()
		if err != nil {
			b.failOver()
		} else if !slices.Equal(addresses, b.ServerAddresses) {
			b.ServerAddresses = addresses
			writeJSON(loadBalancerState, b)
			infof("Updated load balancer k3s-agent-load-balancer server addresses -> %v [default: %s]", addresses, b.configured)
		}
		b.lock.Unlock()
	}
}

func (b *loadBalancer) failOver() {
	if candidates := b.candidates(); len(candidates) > 1 {
		for _, connection := range b.connections {
			connection.Close()
		}
		b.current, b.connections = candidates[1], nil
	}
}
