package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/robfig/cron/v3"
)

type snapshot struct {
	name, location string
	size           int64
	created        time.Time
}

type snapshotStore interface {
	put(name string, content []byte) error
	list() ([]snapshot, error)
	remove(name string) error
	retention() int
}

func snapshotStores(c config) []snapshotStore {
	if c.enabled("etcd-s3") {
		return []snapshotStore{folderStore{c}, s3Store{withS3Secret(c)}}
	}
	return []snapshotStore{folderStore{c}}
}

func snapshotCommand(args []string) error {
	if len(args) == 0 {
		return errors.New("usage: k3s etcd-snapshot save|ls|delete|prune")
	}
	if slices.Contains(args, "--help") {
		fmt.Println("OPTIONS:\n   --name value\n   --s3-retention value, --etcd-s3-retention value")
		return nil
	}
	c := must(loadConfig(expandSnapshotAliases(args[1:]), append(strings.Split(serverFlags, ","), "name")))
	if !hasEtcdData() || exists(sqliteMarker) {
		return errors.New("etcd datastore disabled")
	}
	if _, err := localEtcd().members(); err != nil {
		return fmt.Errorf("see server log for details: %w", err) // every subcommand goes through a running server
	}
	switch prefix := c.or("name", "on-demand"); args[0] {
	case "save":
		// It switches the retention off for the disk, but one that is set for the bucket stays in force.
		c["etcd-snapshot-retention"] = []string{"0"}
		if c.get("etcd-s3-retention") == "" {
			return saveSnapshot(c, prefix)
		}
		return errors.Join(saveSnapshot(c, prefix), pruneSnapshots(c, prefix))
	case "prune":
		return pruneSnapshots(c, prefix)
	case "delete":
		return deleteSnapshots(c, func(_ snapshotStore, all []snapshot) []snapshot {
			return slices.DeleteFunc(all, func(s snapshot) bool { return !slices.Contains(c[""], s.name) })
		})
	case "ls", "list":
		return listSnapshots(c)
	}
	return fmt.Errorf("No help topic for '%s'", args[0])
}

func expandSnapshotAliases(args []string) (expanded []string) {
	aliases := strings.NewReplacer("--s3", "--etcd-s3", "--snapshot-", "--etcd-snapshot-", "--dir", "--etcd-snapshot-dir")
	for _, arg := range args {
		expanded = append(expanded, aliases.Replace(arg))
	}
	return expanded
}

func (s *server) scheduleSnapshots() {
	if s.enabled("etcd-disable-snapshots") || exists(sqliteMarker) {
		return
	}
	scheduler, prefix := cron.New(), s.or("etcd-snapshot-name", "etcd-snapshot")
	must(scheduler.AddFunc(s.or("etcd-snapshot-schedule-cron", "0 */12 * * *"), func() {
		if err := errors.Join(saveSnapshot(s.config, prefix), pruneSnapshots(s.config, prefix)); err != nil {
			errorf("Failed to take scheduled snapshot: %v", err)
		}
	}))
	scheduler.Start()
}

func saveSnapshot(c config, prefix string) error {
	content, err := localEtcd().snapshot()
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s-%s-%d", prefix, c.nodeName(), time.Now().Unix())
	if c.enabled("etcd-snapshot-compress") {
		var compressed bytes.Buffer
		archive := zip.NewWriter(&compressed)
		must(must(archive.Create(name)).Write(content))
		check(archive.Close())
		name, content = name+".zip", compressed.Bytes()
	}
	for _, store := range snapshotStores(c) {
		// A failed write or upload is a line in the server's log, and the command succeeds.
		if store.put(name, content) != nil {
			break
		}
		infof("Snapshot %s saved.", name)
	}
	return nil
}

func (e etcdClient) snapshot() (content []byte, err error) {
	stream, err := e.send(http.MethodPost, "/v3/maintenance/snapshot", []byte("{}"))
	for line := range bytes.Lines(stream) {
		var chunk struct{ Result *struct{ Blob []byte } }
		if json.Unmarshal(line, &chunk) != nil || chunk.Result == nil {
			return nil, errors.New("etcd broke off the snapshot")
		}
		content = append(content, chunk.Result.Blob...)
	}
	return content, err
}

func pruneSnapshots(c config, prefix string) error {
	return deleteSnapshots(c, func(store snapshotStore, all []snapshot) []snapshot {
		if store.retention() < 1 {
			return nil
		}
		named := slices.DeleteFunc(all, func(s snapshot) bool { return !strings.HasPrefix(s.name, prefix) })
		slices.SortFunc(named, func(a, b snapshot) int { return b.created.Compare(a.created) })
		return named[min(store.retention(), len(named)):]
	})
}

func deleteSnapshots(c config, choose func(snapshotStore, []snapshot) []snapshot) error {
	for _, store := range snapshotStores(c) {
		all, err := store.list()
		if err != nil {
			return err
		}
		for _, chosen := range choose(store, all) {
			if err := store.remove(chosen.name); err != nil {
				return err
			}
			infof("Snapshot %s deleted.", chosen.name)
		}
	}
	return nil
}

func listSnapshots(c config) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
	fmt.Fprintln(table, "Name\tLocation\tSize\tCreated")
	for _, store := range snapshotStores(c) {
		all, _ := store.list() // the server logs a bucket that does not answer, and lists the rest
		for _, s := range all {
			fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", s.name, s.location, s.size, s.created.Format(time.RFC3339))
		}
	}
	return table.Flush()
}

type folderStore struct{ config }

func (f folderStore) path(name string) string {
	return filepath.Join(f.or("etcd-snapshot-dir", dbDir+"/snapshots"), name)
}

func (f folderStore) retention() int           { return must(strconv.Atoi(f.or("etcd-snapshot-retention", "5"))) }
func (f folderStore) remove(name string) error { return os.Remove(f.path(name)) }

func (f folderStore) put(name string, content []byte) error {
	if err := errors.Join(os.MkdirAll(f.path(""), 0o700), os.WriteFile(f.path(name), content, 0o600)); err != nil {
		_ = os.Remove(f.path(name)) // there may be no part of it
		return err
	}
	return nil
}

func (f folderStore) list() (snapshots []snapshot, err error) {
	paths, err := filepath.Glob(f.path("[^.]*"))
	for _, path := range paths {
		if file, err := os.Stat(path); err == nil {
			snapshots = append(snapshots, snapshot{file.Name(), "file://" + path, file.Size(), file.ModTime()})
		}
	}
	return snapshots, err
}
