// The events report: the explorer with its state in the URL, marks and downloads.

const corrections = new CorrectionStore();
const explorer = new EventExplorer({
  defaultView: "table",
  extraColumns: [{ name: "correct", title: "Correct?", render: (row) => corrections.renderButtons(row) }],
  onStateChange: writeUrlState,
});
explorer.showDocuments(records, readUrlState());
watchUrlState((state) => explorer.setState(state));
getElement("download-rows").onclick = () => downloadRows(explorer.getRows(), explorer.filters.minScore);
getElement("download-marks").onclick = () => corrections.download(explorer.documents);
