package main

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

type token struct {
	caHash, user, password string
}

var bootstrapTokenShape = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)

// parseToken reads K10<hash>::<user>:<password>, or a bare password.
func parseToken(text string) (token, error) {
	if text == "" {
		return token{}, errors.New("token must not be empty")
	}
	if bootstrapTokenShape.MatchString(text) {
		return token{}, errors.New("failed to normalize server token; must be in format K10<CA-HASH>::<USERNAME>:<PASSWORD> or <PASSWORD>")
	}
	rest, full := strings.CutPrefix(text, "K10")
	if !full {
		return token{password: text}, nil
	}
	hash, credentials, hasHash := strings.Cut(rest, "::")
	if !hasHash {
		hash, credentials = "", rest
	}
	if hash != "" && len(hash) != 2*sha256.Size {
		return token{}, errors.New("invalid token CA hash length")
	}
	user, password, _ := strings.Cut(credentials, ":")
	if password == "" {
		return token{}, errors.New("invalid token format")
	}
	return token{hash, user, password}, nil
}

func sha256Hex(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func randomHex(bytes int) string {
	random := make([]byte, bytes)
	must(rand.Read(random))
	return hex.EncodeToString(random)
}

func writeTokenFiles(serverPassword, agentPassword string) {
	hash := sha256Hex(serverCA.certificatePEM())
	write := func(file, user, password string) {
		writeFile(serverDir+"/"+file, fmt.Appendf(nil, "K10%s::%s:%s\n", hash, user, password), 0o600)
	}
	write("token", "server", serverPassword)
	replaceSymlink(serverDir+"/token", serverDir+"/node-token")
	if agentPassword == serverPassword {
		replaceSymlink(serverDir+"/token", serverDir+"/agent-token")
	} else {
		write("agent-token", "node", agentPassword)
	}
}
