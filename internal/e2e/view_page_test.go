//go:build tools

package e2e

import "testing"

func TestMonitoringToolsThePageCountsAViewsKeys(t *testing.T) {
	t.Parallel()
	s := newSite(t, "{name: docs, shards: 2, tables: {orders: {key: id, delete_when: gone}, customers: {key: id, by: 'orders:customer'}}}")
	s.Publish("customers", `{"id":7}`)
	s.Publish("orders", `{"id":1,"customer":7}`, `{"id":2,"customer":7}`, `{"id":3,"customer":8}`)
	tab := openMonitoringTab(t, startMonitored(s).url)
	tab.shows("#totals", "Rows that exist 2")
	s.Publish("orders", `{"id":2,"gone":true}`)
	tab.shows("#totals", "Changes in 5", "Rows that exist 1", "2 given", "1 removed", "Settling 0")
	tab.shows("#sources", "Keys of orders", "50% of 2 keys with a row", "lacking a required table 1")
	tab.lacks("#tables", "misses")
	tab.photograph("view")
}
