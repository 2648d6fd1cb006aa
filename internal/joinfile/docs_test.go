package joinfile_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/jetjoin/jetjoin/internal/joinfile"
)

func TestJoinFilesInTheDocsAreValid(t *testing.T) {
	yamlBlock := regexp.MustCompile("(?s)```yaml(.*?)```")
	for _, page := range []string{"../../docs/join-file.md", "../../docs/modes.md", "../../docs/tables.md"} {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		blocks := yamlBlock.FindAllSubmatch(text, -1)
		if len(blocks) == 0 {
			t.Errorf("%s shows no join file", page)
		}
		for _, block := range blocks {
			if _, err := joinfile.Parse(block[1]); err != nil {
				t.Errorf("%s: %v%s", page, err, block[1])
			}
		}
	}
}
