package main

import (
	"slices"
	"strings"
)

const (
	adminCertificate     pair = tlsDir + "/client-admin"
	apiClientCertificate pair = tlsDir + "/client-kube-apiserver"
	authProxyCertificate pair = tlsDir + "/client-auth-proxy"
	servingCertificate   pair = tlsDir + "/serving-kube-apiserver"
	internalKubeconfig        = serverDir + "/cred/admin.kubeconfig"
)

// The controllers that nodes, workloads, drains, volumes and roles need. Each of the others would only cost time.
var controllers = []string{
	"nodeipam", "nodelifecycle", "taint-eviction-controller", "garbagecollector", "podgc", "namespace", "serviceaccount",
	"root-ca-cert-publisher", "deployment", "replicaset", "daemonset", "statefulset", "job", "disruption",
	"persistentvolume-binder", "pv-protection", "pvc-protection", "clusterrole-aggregation",
}

func (s *server) issueClientCertificates() {
	adminCertificate.ensure(clientCA, identity("system:admin", "system:masters"))
	apiClientCertificate.ensure(clientCA, identity("system:apiserver", "system:masters"))
	writeKubeconfig(internalKubeconfig, 0o600, apiServerURL, serverCA.certificatePEM(), adminCertificate)
}

func (s *server) issueCertificates() {
	s.issueClientCertificates()
	authProxyCertificate.ensure(requestHeaderCA, identity("system:auth-proxy"))
	etcdClientCertificate.ensure(etcdServerCA, identity("etcd-client"))
	local := []string{"localhost", "127.0.0.1", s.name, s.address}
	etcdServerCertificate.save(etcdServerCA.issue(identity("etcd-server"), local...))
	etcdPeerCertificate.save(etcdPeerCA.issue(identity("etcd-peer"), local...))
	service := []string{"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + s.clusterDomain(), s.serviceAddress(1)}
	servingCertificate.save(serverCA.issue(identity("k3s", "k3s"),
		slices.Concat(local, service, s.list("tls-san"), s.list("advertise-address"), s.list("node-external-ip"))...))
}

// Nodes and people come through the supervisor. Pods come straight to this port.
func (s *server) startAPIServer() {
	startVital(child(kubernetesBinary("kube-apiserver"), slices.Concat([]string{
		"--version=" + version,
		"--secure-port=6444", "--advertise-address=" + s.or("advertise-address", s.address),
		"--tls-cert-file=" + servingCertificate.crt(), "--tls-private-key-file=" + servingCertificate.key(),
		"--etcd-servers=" + etcdURL, "--etcd-cafile=" + etcdServerCA.crt(),
		"--etcd-certfile=" + etcdClientCertificate.crt(), "--etcd-keyfile=" + etcdClientCertificate.key(),
		"--anonymous-auth=false", "--client-ca-file=" + clientCA.crt(),
		"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction", "--allow-privileged=true",
		"--requestheader-client-ca-file=" + requestHeaderCA.crt(), "--requestheader-allowed-names=system:auth-proxy",
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--kubelet-certificate-authority=" + serverCA.crt(), "--kubelet-preferred-address-types=InternalIP",
		"--kubelet-client-certificate=" + apiClientCertificate.crt(), "--kubelet-client-key=" + apiClientCertificate.key(),
		"--service-account-key-file=" + serviceKey, "--service-account-signing-key-file=" + serviceKey,
		"--service-account-issuer=https://kubernetes.default.svc." + s.clusterDomain(),
		"--service-cluster-ip-range=" + s.serviceCIDR(),
		"--service-node-port-range=" + s.or("service-node-port-range", "30000-32767"),
		"--profiling=false", "--enable-priority-and-fairness=false",
		"--runtime-config=autoscaling/v1=false,autoscaling/v2=false,certificates.k8s.io/v1=false,flowcontrol.apiserver.k8s.io/v1=false",
	}, s.encryptionArguments(), s.passedArguments("kube-apiserver-arg"))...))
}

func (s *server) startControllers() {
	if hasServices() {
		controllers = append(controllers, serviceControllers...)
	}
	common := []string{
		"--kubeconfig=" + internalKubeconfig, "--secure-port=0", "--profiling=false",
		"--leader-elect-lease-duration=12s", "--leader-elect-renew-deadline=10s", "--leader-elect-retry-period=2s",
	}
	startElected(kubernetesBinary("kube-controller-manager"), slices.Concat(common, []string{
		"--controllers=" + strings.Join(controllers, ","), "--root-ca-file=" + serverCA.crt(),
		"--allocate-node-cidrs=true", "--cluster-cidr=" + s.clusterCIDR(), "--service-cluster-ip-range=" + s.serviceCIDR(),
	}, s.passedArguments("kube-controller-manager-arg"))...)
	startElected(kubernetesBinary("kube-scheduler"), slices.Concat(common, s.passedArguments("kube-scheduler-arg"))...)
}
