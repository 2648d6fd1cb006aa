package joinfile_test

import (
	"regexp"
	"testing"

	"github.com/jetjoin/jetjoin/pkg/join"
)

func TestJoinFilesInTheDocsAreValid(t *testing.T) {
	yamlBlock := regexp.MustCompile("(?s)```yaml(.*?)```")
	for _, page := range []string{"../../docs/join-file.md", "../../docs/modes.md"} {
		blocks := yamlBlock.FindAllSubmatch(readFile(t, page), -1)
		if len(blocks) == 0 {
			t.Errorf("%s shows no join file", page)
		}
		for _, block := range blocks {
			if _, err := join.Parse(block[1]); err != nil {
				t.Errorf("%s: %v%s", page, err, block[1])
			}
		}
	}
}
