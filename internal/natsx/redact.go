package natsx

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
)

var (
	refusedPublish = regexp.MustCompile(`Publish to ("(?:[^"\\]|\\.)*")`)
	// A consumer's filter, or a message's subject, may follow the names in a request.
	requestHead = regexp.MustCompile(`^.*?\.(CONSUMER\.CREATE\.[^.]+\.[^.]+|DIRECT\.GET\.[^.]+)`)
	apiRequest  = regexp.MustCompile(`^\$JS\.ACK\.|API\.INFO$|\.(STREAM|CONSUMER|DIRECT)\.[A-Z]+(\.|$)`)
	bucketHead  = regexp.MustCompile(`^(.*?\.)?\$KV\.[^.]+`)
)

// Redact takes users' data out of an error of the connection, so that the error can be logged. When
// the server forbids a publish it names the subject, and a subject may be made of a record's fields.
// isOwn, unless it is nil, reports the subjects that hold no such data and may be shown whole.
func Redact(err error, isOwn func(subject string) bool) error {
	if !errors.Is(err, nats.ErrPermissionViolation) {
		return err
	}
	match := refusedPublish.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	subject, _ := strconv.Unquote(match[1]) // the server quotes it with %q
	if head := fixedPart(subject); head != subject && (isOwn == nil || !isOwn(subject)) {
		return fmt.Errorf("%w: Permissions Violation for Publish to a subject under %q", nats.ErrPermissionViolation, head)
	}
	return err
}

// fixedPart returns the leading tokens of a subject that no record has a say in.
func fixedPart(subject string) string {
	first, _, _ := strings.Cut(subject, ".")
	if !apiRequest.MatchString(subject) {
		return cmp.Or(bucketHead.FindString(subject), first)
	}
	return cmp.Or(requestHead.FindString(subject), subject)
}
