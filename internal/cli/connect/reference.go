package connect

import (
	"encoding/base64"
	"errors"
	"os"
	"regexp"
	"strings"
)

// source returns a secret. One in a file is read on each call, so a reconnection
// sees a file that has been replaced.
type source func() (string, error)

func fixed(text string) source { return func() (string, error) { return text, nil } }

func inFile(path string) source { return func() (string, error) { return readFile(path) } }

// A value that merely starts like a reference, such as the password "env:1", is none.
var reference = regexp.MustCompile(`(?is)^(?:(file|env|op|nsc)://|(data):[^,]*;\s*base64[^,]*,)(.*)$`)

// follow returns what a value refers to, or nil if it is no reference.
func follow(value string) (source, error) {
	match := reference.FindStringSubmatch(value)
	if match == nil {
		return nil, nil
	}
	switch scheme, rest := strings.ToLower(match[1]+match[2]), match[3]; scheme {
	case "file":
		return inFile(expand(rest)), nil
	case "env":
		if os.Getenv(rest) == "" {
			return nil, errors.New("names a variable that is empty or not set")
		}
		return fixed(os.Getenv(rest)), nil
	case "op":
		text, err := runTool("op", "read", "op://"+rest)
		return fixed(string(text)), err
	case "nsc":
		profile, err := askNSC(rest)
		return inFile(profile.Creds), err
	default:
		text, err := base64.StdEncoding.DecodeString(rest)
		if err != nil {
			return nil, errors.New("is a data: URI whose base64 is not valid")
		}
		return fixed(string(text)), nil
	}
}

// text returns a password or token: what the value refers to, or the value itself.
func (s setting) text() (string, error) {
	read, err := follow(s.value)
	if read == nil && err == nil {
		return s.value, nil
	}
	var text string
	if err == nil {
		text, err = read()
	}
	if err != nil {
		return "", s.errorf("%w", err)
	}
	return strings.TrimRight(text, "\r\n"), nil
}

// keySource returns where credentials, a JWT or a seed are: where the value
// refers to, in the value itself, or in the file that it names.
func (s setting) keySource() (source, error) {
	value := s.value
	if !reference.MatchString(value) {
		value = expand(value)
	}
	switch read, err := follow(value); {
	case err != nil:
		return nil, s.errorf("%w", err)
	case read != nil:
		return read, nil
	case !exists(value) && (seedShape.MatchString(value) || jwtShape.MatchString(value)):
		return fixed(value), nil
	default:
		return inFile(value), nil
	}
}

// file returns the path of a file that exists, for the TLS settings.
func (s setting) file() (string, error) {
	path := expand(s.value)
	if match := reference.FindStringSubmatch(path); match != nil {
		if !strings.EqualFold(match[1], "file") {
			return "", s.errorf("must name a file: no other kind of reference works for TLS")
		}
		path = expand(match[3])
	}
	if _, err := os.Stat(path); err != nil {
		return "", s.errorf("%w", notAFile(err))
	}
	return path, nil
}
