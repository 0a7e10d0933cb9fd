/** What a test can make go wrong. Every field may be changed while the double runs. */
export class Faults {
  /** How long a file lingers after the API has accepted its deletion. */
  fileDeleteDelayMs = 0;
  /** VMs that report `running` from their next start on, while nothing boots in them. */
  readonly deadGuests = new Set<number>();
  /** What `/version` answers in place of the double's own version. Nothing else changes with it. */
  reportedVersion?: string;
  /** How long the status of a new task answers 400. */
  taskLagMs = 0;
  /** Storages that are enabled, and cannot be activated. */
  readonly offlineStores = new Set<string>();
  /** Hosts that work, and whose pvestatd has stopped reporting. */
  readonly unreportedHosts = new Set<string>();
  /** For the earlier releases, whose client fails on a connection that has just been closed. */
  keepsIdleConnections = false;
  /** Takes the quorum away. A host that is merely off does not, as in a cluster with enough other votes. */
  noQuorum = false;
  /** The hosts' own name servers, in place of the router. */
  nameservers?: string[];
  private readonly failures: { type: string; id?: string; message: string }[] = [];

  /** Fails the next task of a type (`qmcreate`, `qmconfig`, `qmstart`, `download`, ...), for one id or for any. */
  failNextTask(type: string, { id, message = "injected failure" }: { id?: number; message?: string } = {}): void {
    this.failures.push({ type, id: id?.toString(), message });
  }

  takeFailure(type: string, id: string): string | undefined {
    const index = this.failures.findIndex((failure) => failure.type === type && (failure.id ?? id) === id);
    return index < 0 ? undefined : this.failures.splice(index, 1)[0]?.message;
  }
}
