crds: { enabled: false }
dns01RecursiveNameservers: ""
dns01RecursiveNameserversOnly: false
tolerations: []
