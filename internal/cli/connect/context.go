package connect

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Contexts are read here because neither library for them can serve the commands.
//
// orbit.go/natscontext offers only Connect, which reads a context and dials in one step. The
// commands must see the settings first, so that a flag or a variable can replace a login or a
// server, and so that an error can say which setting is wrong without showing its value.
//
// jsm.go/natscontext has getters, but it imports jsm.go, which imports the NATS server.
// The feeder would then link the whole server.

// contextFile is a context as the nats CLI saves it.
type contextFile struct {
	URL         string `json:"url"`
	SOCKSProxy  string `json:"socks_proxy"`
	Creds       string `json:"creds"`
	NSC         string `json:"nsc"`
	NKey        string `json:"nkey"`
	JWT         string `json:"user_jwt"`
	Seed        string `json:"user_seed"`
	User        string `json:"user"`
	Password    string `json:"password"`
	Token       string `json:"token"`
	Cert        string `json:"cert"`
	Key         string `json:"key"`
	CA          string `json:"ca"`
	TLSFirst    bool   `json:"tls_first"`
	CertStore   string `json:"windows_cert_store"`
	Domain      string `json:"jetstream_domain"`
	APIPrefix   string `json:"jetstream_api_prefix"`
	InboxPrefix string `json:"inbox_prefix"`
}

// loadContext returns the settings of the named context, or else of the selected
// one. With neither, they are empty.
func loadContext(name setting) (settings, error) {
	if name = cmp.Or(name, selectedContext()); !name.given() {
		return settings{}, nil
	}
	path := name.value
	if isFile := filepath.IsAbs(path) || strings.HasSuffix(path, ".json") && exists(path); !isFile {
		if strings.Contains(path, "..") || strings.ContainsRune(path, filepath.Separator) {
			return settings{}, unknownContext(name)
		}
		path = inConfig("context", path+".json")
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return settings{}, unknownContext(name)
	} else if err != nil {
		return settings{}, name.errorf("names a context that cannot be read: %w", withoutPath(err))
	}
	var file contextFile
	if err := json.Unmarshal(text, &file); err != nil {
		return settings{}, fmt.Errorf("the context %s %s: correct it, or pass --no-context", path, jsonMistake(text, err))
	}
	return file.settings(path)
}

// jsonMistake says where the text is wrong. The decoder's own error quotes from it.
func jsonMistake(text []byte, err error) string {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("is not valid JSON at line %d", 1+bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n")))
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return fmt.Sprintf("needs a %s for %q", mistyped.Type, mistyped.Field)
	}
	return "is not a JSON object"
}

func (c contextFile) settings(path string) (settings, error) {
	field := func(name, value string) setting {
		if value == "" {
			return setting{}
		}
		return setting{value, fmt.Sprintf("%q in the context %s", name, path)}
	}
	if c.CertStore != "" {
		return settings{}, field("windows_cert_store", c.CertStore).errorf(`is not supported: use "cert" and "key"`)
	}
	s := settings{
		server:      field("url", c.URL),
		socksProxy:  field("socks_proxy", c.SOCKSProxy),
		creds:       field("creds", c.Creds),
		nkey:        field("nkey", c.NKey),
		jwt:         field("user_jwt", c.JWT),
		seed:        field("user_seed", c.Seed),
		user:        field("user", c.User),
		password:    field("password", c.Password),
		token:       field("token", c.Token),
		cert:        field("cert", c.Cert),
		key:         field("key", c.Key),
		ca:          field("ca", c.CA),
		tlsFirst:    c.TLSFirst,
		domain:      field("jetstream_domain", c.Domain),
		apiPrefix:   field("jetstream_api_prefix", c.APIPrefix),
		inboxPrefix: field("inbox_prefix", c.InboxPrefix),
	}
	if c.NSC != "" {
		profile, err := askNSC(c.NSC)
		if err != nil {
			return settings{}, field("nsc", c.NSC).errorf("%w", err)
		}
		s.server = cmp.Or(s.server, field("nsc", strings.Join(profile.Operator.Service, ",")))
		s.creds = cmp.Or(s.creds, field("nsc", profile.Creds))
	}
	if s.user.given() { // the nats CLI then looks at no other login
		s.creds, s.nkey = setting{}, setting{}
	}
	return s, nil
}

// selectedContext returns the name that "nats context select" has stored.
func selectedContext() setting {
	// A process that is given a home of its own does not inherit its account's selection.
	home, _ := os.UserHomeDir()
	if os.Getenv("XDG_CONFIG_HOME") == "" && !exists(filepath.Join(home, ".config", "nats", "context.txt")) {
		return setting{}
	}
	path := inConfig("context.txt")
	text, _ := os.ReadFile(path) // to the nats CLI, an unreadable selection is none
	if name := strings.TrimSpace(string(text)); name != "" {
		return setting{name, path}
	}
	return setting{}
}

func unknownContext(name setting) error {
	entries, _ := os.ReadDir(inConfig("context")) // no folder, no contexts
	var saved []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			saved = append(saved, name)
		}
	}
	return name.errorf("names an unknown context (saved contexts: %s): name another, or pass --no-context", cmp.Or(strings.Join(saved, ", "), "none"))
}

// inConfig returns a path in the nats CLI's folder.
func inConfig(parts ...string) string {
	path := filepath.Join("nats", filepath.Join(parts...))
	if root := os.Getenv("XDG_CONFIG_HOME"); root != "" {
		return filepath.Join(root, path)
	}
	return inHome(filepath.Join(".config", path))
}
