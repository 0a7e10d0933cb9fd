package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

type member struct {
	ID, Name  string
	PeerURLs  []string
	IsLearner bool
}

func (m member) address() string { return must(url.Parse(m.PeerURLs[0])).Hostname() }

func (m member) nodeName() string { return m.Name[:max(strings.LastIndex(m.Name, "-"), 0)] }

func (e etcdClient) members() ([]member, error) {
	var reply struct{ Members []member }
	err := e.post("/v3/cluster/member/list", object{}, &reply)
	return reply.Members, err
}

func (e etcdClient) serverAddresses() (addresses []string, err error) {
	members, err := e.members()
	for _, m := range members {
		if !m.IsLearner {
			addresses = append(addresses, m.address()+":6443")
		}
	}
	return addresses, err
}

// serveMemberJoin adds a server as a learner and answers with etcd's initial-cluster for it.
func (s *server) serveMemberJoin(r *http.Request) (any, error) {
	var joiner member
	if err := json.NewDecoder(r.Body).Decode(&joiner); err != nil {
		return nil, err
	}
	members, err := s.etcd.members()
	if err != nil {
		return nil, err
	}
	cluster, added := []string{joiner.Name + "=" + joiner.PeerURLs[0]}, false
	for _, m := range members {
		switch {
		case m.Name != joiner.Name && m.nodeName() == joiner.nodeName():
			return nil, statusError{http.StatusConflict, "duplicate node name found, please use a unique name for this node"}
		case m.address() == joiner.address() && (m.Name == "" || m.Name == joiner.Name):
			added = true
		default:
			cluster = append(cluster, m.Name+"="+m.PeerURLs[0])
		}
	}
	if !added {
		err = s.etcd.post("/v3/cluster/member/add", object{"peerURLs": joiner.PeerURLs, "isLearner": true}, nil)
	}
	return strings.Join(cluster, ","), err
}

func (s *server) joinMembers(peer client) (cluster string) {
	infof("Adding member %s=%s to etcd cluster", s.memberName(), s.peerURL())
	retry(time.Second, "Waiting for other members to finish joining etcd cluster", func() error {
		err := peer.post("/db/members", member{Name: s.memberName(), PeerURLs: []string{s.peerURL()}}, &cluster)
		if hasStatus(err, http.StatusConflict) {
			fatalf("etcd cluster join failed: %v", err)
		}
		return err
	})
	return cluster
}

func (s *server) checkMembership() error {
	members, err := s.etcd.members()
	if err != nil {
		return err // also the answer of a learner, until a voter promotes it
	}
	if !slices.ContainsFunc(members, func(m member) bool { return m.Name == s.memberName() && m.address() == s.address }) {
		return fmt.Errorf("this server is not a member of the etcd cluster. Found %v, expect: %s=%s", members, s.memberName(), s.peerURL())
	}
	return nil
}

func (e etcdClient) promoteLearners() {
	members, _ := e.members()
	for _, m := range members {
		// etcd refuses until the learner has caught up.
		if m.IsLearner && m.Name != "" && e.post("/v3/cluster/member/promote", object{"ID": m.ID}, nil) == nil {
			infof("Promoted learner %s", m.Name)
		}
	}
}

// removeMember leaves a server's own removal to the others, who will still be there to record it.
func (s *server) removeMember(name string) (removed bool, err error) {
	members, err := s.etcd.members()
	if err != nil {
		return false, err
	}
	index := slices.IndexFunc(members, func(m member) bool { return m.Name == name })
	switch {
	case index < 0:
		return true, nil
	case !slices.ContainsFunc(members, func(m member) bool { return m.Name != name && !m.IsLearner }):
		return false, errors.New("refusing to remove the only voting member of the etcd cluster")
	case name == s.memberName():
		return false, nil
	}
	infof("Removing name=%s id=%s address=%s from etcd", name, members[index].ID, members[index].address())
	err = s.etcd.post("/v3/cluster/member/remove", object{"ID": members[index].ID}, nil)
	return err == nil, err
}
