package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

var (
	fencedCode  = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// prose returns a Markdown page without its blocks of code.
func prose(t *testing.T, page string) string {
	t.Helper()
	return fencedCode.ReplaceAllString(readFile(t, page), "")
}

// anchors returns the anchors that GitHub makes for the headings of a page.
func anchors(t *testing.T, page string) map[string]bool {
	t.Helper()
	found := map[string]bool{}
	for _, title := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		plain := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
		anchor := plain
		for n := 1; found[anchor]; n++ {
			anchor = fmt.Sprintf("%s-%d", plain, n)
		}
		found[anchor] = true
	}
	return found
}

func markdownPages(t *testing.T) (pages []string) {
	t.Helper()
	testkit.Must(t, filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "dist") {
			return fs.SkipDir
		}
		if filepath.Ext(path) == ".md" {
			pages = append(pages, path)
		}
		return nil
	}))
	return pages
}

func TestRelativeLinksResolve(t *testing.T) {
	t.Parallel()
	links := 0
	for _, page := range markdownPages(t) {
		for _, link := range linkTarget.FindAllStringSubmatch(inlineCode.ReplaceAllString(prose(t, page), ""), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			links++
			file, anchor, _ := strings.Cut(link[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, link[1])
			} else if anchor != "" && !anchors(t, target)[anchor] {
				t.Errorf("%s links to %s, but that page has no such heading", page, link[1])
			}
		}
	}
	if links == 0 {
		t.Error("no page has a relative link")
	}
}
