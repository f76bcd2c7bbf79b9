# Copy this to $XDG_CONFIG_HOME/k9s/plugins/. Ctrl-F takes the key of k9s's remove-finalizers plugin.
# The names are passed as arguments and never become part of the script. It waits, as k9s redraws at once.
plugins:
  closeout-why:
    shortCut: Shift-Y
    description: Why is it stuck?
    scopes: [all]
    background: false
    command: sh
    args:
      - -c
      - 'kubectl closeout "$@"; printf "\nPress Enter to return. "; read -r _'
      - sh
      - why
      - $RESOURCE_NAME.$RESOURCE_GROUP/$NAME
      - --namespace=$NAMESPACE
      - --context=$CONTEXT
  closeout-finish:
    shortCut: Ctrl-F
    description: Clean up and finish
    scopes: [all]
    background: false
    dangerous: true
    override: true
    command: sh
    args:
      - -c
      - 'kubectl closeout "$@"; printf "\nPress Enter to return. "; read -r _'
      - sh
      - finish
      - $RESOURCE_NAME.$RESOURCE_GROUP/$NAME
      - --namespace=$NAMESPACE
      - --context=$CONTEXT
