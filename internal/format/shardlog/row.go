package shardlog

import (
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/version"
)

// rowSource is the source of an item whose data is the items of a row's records. No
// source or table can have this name.
const rowSource = "(row)"

// RowItem returns the item that retries a dead row. The row's records are not matched again, but go
// straight to the table lookups. The item goes in a [Retry] bundle.
func RowItem(records []record.Record) Item {
	item := Item{Record: record.Record{Source: rowSource}}
	for _, rec := range records {
		item.Data = AppendItem(item.Data, &Item{Record: rec})
	}
	return item
}

// RowRequest returns the item that has a view give a key's row again, or its removal. It goes in a [Retry]
// bundle. table is the view's first table, and key the value of a [names.KeyHeader].
func RowRequest(table, key string) Item {
	return RowItem([]record.Record{{Source: table, Header: record.AppendHeader(nil, map[string][]string{names.KeyHeader: {key}})}})
}

// row returns the records of a [RowItem], or nil for any other.
func (item *Item) row(kind Kind) (records []record.Record) {
	if kind != Retry || item.Source != rowSource {
		return nil
	}
	items, _ := new(itemReader).read(version.Newest, item.Seq, item.Data) // without any, it is a record of no source
	for _, member := range items {
		member.Index = item.Index
		records = append(records, member.Record)
	}
	return records
}
