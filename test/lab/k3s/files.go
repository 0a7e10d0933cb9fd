package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

type object = map[string]any

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// readText gives a file's trimmed text, or nothing if it is missing.
func readText(path string) string {
	if !exists(path) {
		return ""
	}
	return strings.TrimSpace(string(must(os.ReadFile(path))))
}

func writeFile(path string, content []byte, mode os.FileMode) {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	partial := filepath.Join(filepath.Dir(path), "."+filepath.Base(path))
	check(os.WriteFile(partial, content, mode))
	check(os.Chmod(partial, mode))
	check(os.Rename(partial, path))
}

func writeJSON(path string, value any) {
	writeFile(path, must(json.MarshalIndent(value, "", "  ")), 0o600)
}

func replaceSymlink(target, link string) {
	check(os.RemoveAll(link))
	check(os.Symlink(target, link))
}
