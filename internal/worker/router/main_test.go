package router_test

import (
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.MostlyWaiting()
	m.Run()
}
