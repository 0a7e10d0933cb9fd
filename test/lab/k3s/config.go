package main

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v2" // YAML 1.1, as in k3s: an unquoted 0644 is the number 420
)

// config holds every value given for each flag, the strongest last. Plain arguments are under "".
type config map[string][]string

var environmentFlags = map[string]string{
	"K3S_TOKEN": "token", "K3S_TOKEN_FILE": "token-file", "K3S_AGENT_TOKEN": "agent-token", "K3S_URL": "server",
	"K3S_NODE_NAME": "node-name",
}

func loadConfig(args, known []string) (config, error) {
	commandLine := parseArguments(args)
	merged, err := readConfigFiles(cmp.Or(os.Getenv("K3S_CONFIG_FILE"), commandLine.get("config"), configDir+"/config.yaml"))
	if err != nil {
		return nil, err
	}
	for name, values := range commandLine {
		merged[name] = append(merged[name], values...)
	}
	for name := range merged {
		// A real server only warns about an unknown key in a file, and so runs without a setting that was meant.
		if name != "" && !slices.Contains(known, name) {
			return nil, fmt.Errorf("flag provided but not defined: -%s", name)
		}
	}
	for variable, name := range environmentFlags {
		if value := os.Getenv(variable); value != "" && merged[name] == nil {
			merged[name] = []string{value}
		}
	}
	return merged, nil
}

var switches = []string{"cluster-init", "cluster-reset", "debug", "etcd-s3", "s3", "etcd-s3-insecure", "s3-insecure"}

func parseArguments(args []string) config {
	parsed := config{}
	for i := 0; i < len(args); i++ {
		name, value, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		switch {
		case !strings.HasPrefix(args[i], "-"):
			name, value = "", args[i]
		case hasValue:
		case slices.Contains(switches, name) || i+1 == len(args) || strings.HasPrefix(args[i+1], "-"):
			value = "true"
		default:
			i++
			value = args[i]
		}
		parsed[name] = append(parsed[name], value)
	}
	return parsed
}

func readConfigFiles(mainFile string) (config, error) {
	merged := config{}
	for _, path := range append([]string{mainFile}, must(filepath.Glob(mainFile+".d/*"))...) {
		if path != mainFile && !slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(path)) {
			continue
		}
		var entries yaml.MapSlice
		if err := yaml.Unmarshal([]byte(readText(path)), &entries); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for _, entry := range entries {
			name, appends := strings.CutSuffix(fmt.Sprint(entry.Key), "+")
			if !appends {
				merged[name] = nil
			}
			values, isList := entry.Value.([]any)
			if !isList && entry.Value != nil {
				values = []any{entry.Value}
			}
			for _, value := range values {
				merged[name] = append(merged[name], fmt.Sprint(value))
			}
		}
	}
	return merged, nil
}

func (c config) get(name string) string {
	if values := c[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func (c config) or(name, fallback string) string { return cmp.Or(c.get(name), fallback) }
func (c config) enabled(name string) bool        { return must(strconv.ParseBool(c.or(name, "false"))) }

// list also splits each value at its commas.
func (c config) list(name string) []string {
	return strings.FieldsFunc(strings.Join(c[name], ","), func(r rune) bool { return r == ',' })
}

// secret reads a flag that has a "-file" twin.
func (c config) secret(name string) string {
	if path := c.get(name + "-file"); path != "" {
		return strings.TrimSpace(string(must(os.ReadFile(path))))
	}
	return c.get(name)
}

// passedArguments turns the values of a flag such as kubelet-arg into the child's arguments.
func (c config) passedArguments(name string) (args []string) {
	for _, value := range c[name] {
		args = append(args, "--"+strings.TrimLeft(value, "-"))
	}
	return args
}

func (c config) nodeName() string { return strings.ToLower(c.or("node-name", must(os.Hostname()))) }

func (c config) nodeIP() string {
	if addresses := c.list("node-ip"); len(addresses) > 0 {
		return addresses[0]
	}
	for line := range strings.Lines(readText("/proc/net/route")) {
		if route := strings.Fields(line); route[1] == "00000000" {
			return must(must(net.InterfaceByName(route[0])).Addrs())[0].(*net.IPNet).IP.String()
		}
	}
	fatalf(`no default routes found in "/proc/net/route" or "/proc/net/ipv6_route"`)
	return ""
}
