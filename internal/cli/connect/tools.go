package connect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// toolTimeout leaves a person time to unlock a password manager.
const toolTimeout = 2 * time.Minute

// runTool returns what a program prints. Its error quotes none of that, nor the arguments.
func runTool(name string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), toolTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	// An agent that the program starts may keep its output open.
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, fmt.Errorf("needs %s, which failed (%w): run %q by hand to see why", name, err, name+" "+strings.Join(args[:len(args)-1], " "))
	}
	return out, nil
}

// nscProfile is what nsc knows of a user.
type nscProfile struct {
	Creds    string `json:"user_creds"`
	Operator struct {
		Service []string `json:"service"`
	} `json:"operator"`
}

// askNSC looks up operator/account/user, with or without nsc:// before it.
func askNSC(user string) (nscProfile, error) {
	const scheme = "nsc://"
	if strings.HasPrefix(strings.ToLower(user), scheme) {
		user = user[len(scheme):]
	}
	out, err := runTool("nsc", "generate", "profile", scheme+user)
	if err != nil {
		return nscProfile{}, err
	}
	var profile nscProfile
	if json.Unmarshal(out, &profile) != nil {
		return nscProfile{}, errors.New("needs nsc, which printed no profile")
	}
	return profile, nil
}
