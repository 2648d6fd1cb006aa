package report

import "testing"

func TestWhichHeadersAreCredentials(t *testing.T) {
	t.Parallel()
	for header, want := range map[string]bool{
		"Authorization": true, "X-Auth": true, "x_api_key": true, "Ocp-Apim-Subscription-Key": true, "X-Functions-Key": true,
		"Subscription-Id": false, "Idempotency-Key": false, "Partition-Key": false, "Author": false,
	} {
		if got := isCredential(header); got != want {
			t.Errorf("%s: got %t", header, got)
		}
	}
}
