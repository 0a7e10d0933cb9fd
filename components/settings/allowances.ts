/** What a stack may go on with although a new one may not, since it has run so. compat/ works these out. */
export interface Allowances {
  /** For these six, a check only warns. */
  apiAddress: string;
  /** The groups that can read a proxy's password. */
  viewers: string[];
  unreachableDns: boolean;
  narrowAutoscalerToken: boolean;
  serverTokenInJoin: boolean;
  editsOwnedFiles: boolean;
  /** A destroy may have taken what `protect` keeps, so it may be given the token that its owner has saved. */
  savedServerToken: boolean;
  /** It was born with no encryption of ours, so its owner may bring some. */
  ownEncryption: boolean;
  /** The `controlPlane.restore` that it was taken over with. A living cluster has had that restore. */
  doneRestore: string;
}

export const NO_ALLOWANCES: Allowances = {
  apiAddress: "",
  viewers: [],
  unreachableDns: false,
  narrowAutoscalerToken: false,
  serverTokenInJoin: false,
  editsOwnedFiles: false,
  savedServerToken: false,
  ownEncryption: false,
  doneRestore: "",
};
