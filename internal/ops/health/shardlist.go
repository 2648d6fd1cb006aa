package health

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/ops/status"
)

// shardList has the numbers of some shards, in order.
type shardList []int

func (r *facts) shardsWhere(holds func(*status.Shard) bool) (list shardList) {
	for i := range r.Shards {
		if holds(&r.Shards[i]) {
			list = append(list, r.Shards[i].Shard)
		}
	}
	return list
}

// String names them in a few words, however many they are: "shards 0, 1, 4 to 9".
func (l shardList) String() string {
	const mostParts = 8
	var parts []string
	rest := l
	for len(rest) > 0 && len(parts) < mostParts {
		run := 1
		for run < len(rest) && rest[run] == rest[0]+run {
			run++
		}
		if run < 3 {
			parts, rest = append(parts, strconv.Itoa(rest[0])), rest[1:]
		} else {
			parts, rest = append(parts, fmt.Sprintf("%d to %d", rest[0], rest[run-1])), rest[run:]
		}
	}
	text := english.PluralWord(len(l), "shard", "") + " " + strings.Join(parts, ", ")
	if len(rest) > 0 {
		text += fmt.Sprintf(" and %d more", len(rest))
	}
	return text
}
