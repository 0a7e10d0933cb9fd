// Usage: pack <static program> <tag>... > image.tar
//
// Writes an image of one layer, in the archive format that containerd imports.
package main

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log"
	"os"
)

type object = map[string]any

func main() {
	layer := archive(map[string][]byte{"pod": must(os.ReadFile(os.Args[1]))})
	config := object{
		"architecture": "amd64", "os": "linux", "config": object{"Entrypoint": []string{"/pod"}},
		"rootfs": object{"type": "layers", "diff_ids": []string{fmt.Sprintf("sha256:%x", sha256.Sum256(layer))}},
	}
	manifest := []object{{"Config": "config.json", "Layers": []string{"layer.tar"}, "RepoTags": os.Args[2:]}}
	must(os.Stdout.Write(archive(map[string][]byte{
		"layer.tar": layer, "config.json": must(json.Marshal(config)), "manifest.json": must(json.Marshal(manifest)),
	})))
}

func archive(files map[string][]byte) []byte {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	for name, content := range files {
		check(writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		must(writer.Write(content))
	}
	check(writer.Close())
	return buffer.Bytes()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
