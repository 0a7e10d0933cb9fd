package main

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
)

var errNotReady = statusError{http.StatusServiceUnavailable, "runtime core not ready"}

// startSupervisor serves port 6443: the routes for joining, and behind them the Kubernetes API.
func (s *server) startSupervisor() {
	s.clientRoots.Store(x509.NewCertPool())
	routes := http.NewServeMux()
	routes.HandleFunc("/ping", func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "pong") })
	routes.HandleFunc("/cacerts", func(w http.ResponseWriter, _ *http.Request) { w.Write(serverCA.certificatePEM()) })
	routes.Handle("/", s.apiProxy())

	passwordAtStart := s.password
	isServer := func(r *http.Request) bool { return hasLogin(r, "server", passwordAtStart) }
	isAgent := func(r *http.Request) bool { return hasLogin(r, "node", s.agentPassword) }
	isNode := func(r *http.Request) bool {
		return slices.Contains(verifiedClient(r, s.clientRoots.Load()).Organization, "system:nodes")
	}
	routes.Handle("/v1-k3s/server-bootstrap", route(isServer, s.serveBootstrap))
	routes.Handle("/db/members", route(isServer, s.serveMemberJoin))
	routes.Handle("/v1-k3s/token", route(isServer, s.serveTokenRotation))
	routes.Handle("/v1-k3s/cert/cacerts", route(isServer, s.serveAuthorities))
	routes.Handle("/v1-k3s/encrypt/status", route(isServer, s.serveEncryptionStatus))
	routes.Handle("/v1-k3s/encrypt/config", route(isServer, s.serveEncryptionChange))
	routes.Handle("/v1-k3s/config", route(isAgent, s.serveNodeCredentials))
	routes.Handle("/v1-k3s/apiservers", route(isNode, func(*http.Request) (any, error) { return s.etcd.serverAddresses() }))

	listener := must(net.Listen("tcp", ":6443"))
	supervisor := &http.Server{
		Handler:   routes,
		TLSConfig: &tls.Config{ClientAuth: tls.RequestClientCert},
		ErrorLog:  log.New(io.Discard, "", 0),
	}
	go func() { check(supervisor.ServeTLS(listener, servingCertificate.crt(), servingCertificate.key())) }()
}

func hasLogin(r *http.Request, wantedUser, wantedPassword string) bool {
	user, password, _ := r.BasicAuth()
	return user == wantedUser && password == wantedPassword
}

// verifiedClient gives the subject of the request's certificate, which is empty unless this cluster signed it.
func verifiedClient(r *http.Request, roots *x509.CertPool) pkix.Name {
	if chain := r.TLS.PeerCertificates; len(chain) > 0 {
		if _, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}); err == nil {
			return chain[0].Subject
		}
	}
	return pkix.Name{}
}

func route(allowed func(*http.Request) bool, serve func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !allowed(r) {
			sendError(w, statusError{http.StatusUnauthorized, "not authorized"})
		} else if reply, err := serve(r); err != nil {
			sendError(w, err)
		} else {
			json.NewEncoder(w).Encode(reply)
		}
	}
}

func sendError(w http.ResponseWriter, err error) {
	status := statusError{http.StatusInternalServerError, err.Error()}
	errors.As(err, &status)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status.code)
	json.NewEncoder(w).Encode(object{
		"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": status.code, "message": status.message,
		"reason": strings.ReplaceAll(http.StatusText(status.code), " ", ""),
	})
}

// apiProxy ends TLS here, so it tells the API server who the client is in the headers of an authenticating proxy.
func (s *server) apiProxy() http.Handler {
	target := must(url.Parse(apiServerURL))
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("X-Remote-User")
			r.Out.Header.Del("X-Remote-Group")
			if subject := verifiedClient(r.In, s.clientRoots.Load()); subject.CommonName != "" {
				r.Out.Header.Set("X-Remote-User", subject.CommonName)
				r.Out.Header["X-Remote-Group"] = subject.Organization
			}
		},
		Transport: &http.Transport{MaxIdleConnsPerHost: 32, DisableCompression: true, TLSClientConfig: &tls.Config{
			RootCAs: certificatePool(serverCA.certificatePEM()), Certificates: []tls.Certificate{authProxyCertificate.load()},
		}},
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			sendError(w, statusError{http.StatusServiceUnavailable, "apiserver not ready"})
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.ready.Load() {
			proxy.ServeHTTP(w, r)
		} else {
			sendError(w, errNotReady)
		}
	})
}
