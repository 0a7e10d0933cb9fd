package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"strconv"
	"strings"
	"time"
)

// s3Store speaks path-style S3, signed with AWS signature version 4.
type s3Store struct{ config }

// withS3Secret takes S3's settings from etcd-s3-config-secret, but only while no other is set. A restore cannot use it.
func withS3Secret(c config) config {
	const key = "etcd-s3-config-secret"
	for name := range c {
		if strings.HasPrefix(name, "etcd-s3-") && name != key {
			return c
		}
	}
	var secret struct{ Data map[string][]byte }
	api := newClient(apiServerURL, serverCA.certificatePEM(), adminCertificate.load())
	if err := api.get("/api/v1/namespaces/kube-system/secrets/"+c.get(key), &secret); err != nil {
		warnf("failed to get etcd S3 config secret: %v", err)
	}
	settings := config{}
	for name, value := range secret.Data {
		settings[name] = []string{string(value)}
	}
	return settings
}

func (s s3Store) retention() int         { return must(strconv.Atoi(s.or("etcd-s3-retention", "5"))) }
func (s s3Store) key(name string) string { return path.Join(s.get("etcd-s3-folder"), name) }

func (s s3Store) put(name string, content []byte) error {
	_, err := s.request(http.MethodPut, s.key(name), nil, content)
	return err
}

func (s s3Store) download(name string) ([]byte, error) {
	return s.request(http.MethodGet, s.key(name), nil, nil)
}

func (s s3Store) remove(name string) error {
	_, err := s.request(http.MethodDelete, s.key(name), nil, nil)
	return err
}

func (s s3Store) list() (snapshots []snapshot, err error) {
	content, err := s.request(http.MethodGet, "", url.Values{"list-type": {"2"}, "prefix": {s.key("")}}, nil)
	if err != nil {
		return nil, err
	}
	var listing struct {
		Contents []struct {
			Key          string
			Size         int64
			LastModified time.Time
		}
	}
	err = xml.Unmarshal(content, &listing)
	for _, item := range listing.Contents {
		location := "s3://" + path.Join(s.get("etcd-s3-bucket"), item.Key)
		snapshots = append(snapshots, snapshot{path.Base(item.Key), location, item.Size, item.LastModified})
	}
	return snapshots, err
}

func (s s3Store) request(method, key string, query url.Values, body []byte) ([]byte, error) {
	target := url.URL{
		Scheme: "https", Host: s.or("etcd-s3-endpoint", "s3.amazonaws.com"),
		Path: path.Join("/", s.get("etcd-s3-bucket"), key), RawQuery: query.Encode(),
	}
	if s.get("etcd-s3-bucket") == "" {
		return nil, errors.New("failed to initialize S3 client: s3 bucket name was not set")
	}
	if strings.Contains(target.Host, "/") {
		return nil, errors.New("failed to initialize S3 client: Endpoint url cannot have fully qualified paths.")
	}
	if s.enabled("etcd-s3-insecure") {
		target.Scheme = "http"
	}
	settings := &tls.Config{InsecureSkipVerify: s.enabled("etcd-s3-skip-ssl-verify")}
	if ca := s.get("etcd-s3-endpoint-ca"); ca != "" {
		settings.RootCAs = certificatePool(must(os.ReadFile(ca)))
	}
	bucket := clientWithTLS(target.Scheme+"://"+target.Host, settings)
	bucket.header = s.signedHeaders(method, target, sha256Hex(body))
	content, err := bucket.send(method, target.RequestURI(), body)
	if err != nil {
		return nil, fmt.Errorf("S3 request failed: %w", err)
	}
	return content, nil
}

func (s s3Store) signedHeaders(method string, target url.URL, bodyHash string) http.Header {
	const signed = "host;x-amz-content-sha256;x-amz-date"
	now := time.Now().UTC().Format("20060102T150405Z")
	scope := []string{now[:8], s.or("etcd-s3-region", "us-east-1"), "s3", "aws4_request"}
	canonical := strings.Join([]string{
		method, target.EscapedPath(), target.RawQuery,
		"host:" + target.Host, "x-amz-content-sha256:" + bodyHash, "x-amz-date:" + now, "", signed, bodyHash,
	}, "\n")
	toSign := strings.Join([]string{"AWS4-HMAC-SHA256", now, strings.Join(scope, "/"), sha256Hex([]byte(canonical))}, "\n")
	signature := []byte("AWS4" + s.or("etcd-s3-secret-key", os.Getenv("AWS_SECRET_ACCESS_KEY")))
	for _, part := range append(scope, toSign) {
		mac := hmac.New(sha256.New, signature)
		mac.Write([]byte(part))
		signature = mac.Sum(nil)
	}
	return http.Header{
		"X-Amz-Date": {now}, "X-Amz-Content-Sha256": {bodyHash},
		"Authorization": {fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%x",
			s.or("etcd-s3-access-key", os.Getenv("AWS_ACCESS_KEY_ID")), strings.Join(scope, "/"), signed, signature)},
	}
}
