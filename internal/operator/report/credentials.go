package report

import (
	"slices"
	"strings"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
)

// credentialWords mark the name of a header that may let its holder act as the sender.
// Dead letters are kept for days and read by many, so they leave such headers out.
var credentialWords = []string{
	"authorization", "authentication", "cookie", "token", "secret", "password", "passwd", "credential", "jwt", "bearer",
	"apikey", "accesskey", "privatekey", "subscriptionkey", "functionskey", "sessionid", "signature",
}

func isCredential(header string) bool {
	words := strings.FieldsFunc(strings.ToLower(header), func(r rune) bool { return r == '-' || r == '_' || r == '.' })
	joined := strings.Join(words, "")
	return slices.Contains(words, "auth") || slices.ContainsFunc(credentialWords, func(word string) bool { return strings.Contains(joined, word) })
}

// headersOf returns the headers that a letter shows of Members[i], and the names of the others.
func headersOf(o *operator.Outcome, i int, all record.Header) (shown map[string][]string, omitted []string) {
	shown = all.Map()
	for name := range shown {
		if isCredential(name) && !o.ReadsHeader(i, name) {
			delete(shown, name)
			omitted = append(omitted, name)
		}
	}
	slices.Sort(omitted)
	return shown, omitted
}
