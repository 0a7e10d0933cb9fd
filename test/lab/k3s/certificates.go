package main

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v2"
)

const (
	tlsDir = serverDir + "/tls"
	day    = 24 * time.Hour
)

// pair is the path of a certificate and its key, less the extension.
type pair string

const (
	serverCA        pair = tlsDir + "/server-ca"
	clientCA        pair = tlsDir + "/client-ca"
	requestHeaderCA pair = tlsDir + "/request-header-ca"
	etcdServerCA    pair = tlsDir + "/etcd/server-ca"
	etcdPeerCA      pair = tlsDir + "/etcd/peer-ca"
	serviceKey           = tlsDir + "/service.key"
)

var authorities = []pair{serverCA, clientCA, requestHeaderCA, etcdServerCA, etcdPeerCA}

func (p pair) crt() string            { return string(p) + ".crt" }
func (p pair) key() string            { return string(p) + ".key" }
func (p pair) certificatePEM() []byte { return must(os.ReadFile(p.crt())) }
func (p pair) load() tls.Certificate  { return must(tls.LoadX509KeyPair(p.crt(), p.key())) }

func (p pair) save(issued keyPair) {
	writeFile(p.key(), issued.Key, 0o600)
	writeFile(p.crt(), issued.Certificate, 0o644)
}

type keyPair struct{ Certificate, Key []byte }

func newKey() (*ecdsa.PrivateKey, []byte) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	return key, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(key))})
}

// sign makes a new key and its certificate, self-signed if there is no issuer.
func sign(template *x509.Certificate, lifetime time.Duration, issuer *tls.Certificate) keyPair {
	key, keyPEM := newKey()
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(lifetime)
	template.KeyUsage |= x509.KeyUsageDigitalSignature
	der := must(x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey))
	return keyPair{pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), keyPEM}
}

func ensureAuthorities() {
	for _, ca := range authorities {
		if !exists(ca.crt()) {
			name := fmt.Sprintf("k3s-%s@%d", strings.ReplaceAll(string(ca)[len(tlsDir)+1:], "/", "-"), time.Now().Unix())
			ca.save(sign(&x509.Certificate{
				Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
			}, 3650*day, nil))
		}
	}
	if !exists(serviceKey) {
		_, key := newKey()
		writeFile(serviceKey, key, 0o600)
	}
}

func identity(user string, groups ...string) pkix.Name {
	return pkix.Name{CommonName: user, Organization: groups}
}

// issue signs a client certificate, which can also serve if it is given host names or addresses.
func (p pair) issue(subject pkix.Name, hosts ...string) keyPair {
	template := &x509.Certificate{Subject: subject, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	if len(hosts) > 0 {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	for _, host := range hosts {
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	issuer := p.load()
	days := must(strconv.ParseFloat(cmp.Or(os.Getenv("CATTLE_NEW_SIGNED_CERT_EXPIRATION_DAYS"), "365"), 64))
	return sign(template, time.Duration(days*float64(day)), &issuer)
}

// ensure keeps a client certificate until it is within 120 days of its end, or its CA has been replaced.
func (p pair) ensure(ca pair, subject pkix.Name) {
	current, err := tls.LoadX509KeyPair(p.crt(), p.key())
	if err != nil || time.Until(current.Leaf.NotAfter) < 120*day || current.Leaf.CheckSignatureFrom(ca.load().Leaf) != nil {
		p.save(ca.issue(subject))
	}
}

func certificatePool(caPEM []byte) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(caPEM)
	return pool
}

func writeKubeconfig(path string, mode os.FileMode, url string, caPEM []byte, client pair) {
	encode := base64.StdEncoding.EncodeToString
	writeFile(path, must(yaml.Marshal(object{
		"apiVersion": "v1", "kind": "Config", "current-context": "default",
		"clusters": []object{{"name": "default", "cluster": object{"server": url, "certificate-authority-data": encode(caPEM)}}},
		"contexts": []object{{"name": "default", "context": object{"cluster": "default", "user": "default"}}},
		"users": []object{{"name": "default", "user": object{
			"client-certificate-data": encode(client.certificatePEM()), "client-key-data": encode(must(os.ReadFile(client.key()))),
		}}},
	})), mode)
}

// certificateCommand moves the leaf certificates aside, so that the next start makes new ones.
func certificateCommand(args []string) error {
	if len(args) > 0 && args[0] == "rotate-ca" {
		return rotateAuthoritiesCommand(args[1:])
	}
	if len(args) != 1 || args[0] != "rotate" {
		return errors.New("usage: k3s certificate rotate|rotate-ca")
	}
	backup := fmt.Sprintf("%s-%d", tlsDir, time.Now().Unix())
	for _, dir := range []string{tlsDir, tlsDir + "/etcd", agentDir} {
		for _, path := range must(filepath.Glob(dir + "/*.crt")) {
			if leaf := pair(strings.TrimSuffix(path, ".crt")); !strings.HasSuffix(string(leaf), "-ca") {
				for _, file := range []string{leaf.crt(), leaf.key()} {
					writeFile(filepath.Join(backup, filepath.Base(dir), filepath.Base(file)), must(os.ReadFile(file)), 0o600)
					check(os.Remove(file))
				}
			}
		}
	}
	infof("Successfully backed up certificates to %s, please restart k3s server or agent to rotate certificates", backup)
	return nil
}
